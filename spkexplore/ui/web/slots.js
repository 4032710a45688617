// Markup whose `data-slot` elements show the parts of the live slider's current frame.

import { Chart } from "./chart.js";
import { element, update } from "./dom.js";
import { MixedAudio } from "./mixer.js";
import { Sounds } from "./sounds.js";

const views = new Set();
let currentFrame;

export function showFrame(frame, isMoving = false) {
  if (frame === currentFrame) return;
  currentFrame = frame;
  for (const view of views) view.fillSlots(isMoving);
}

function addOverlay(figure, overlay) {
  if (!overlay) return figure;
  const { data, layout } = JSON.parse(figure);
  return JSON.stringify({ data: [...JSON.parse(overlay).data, ...data], layout });
}

class Slots {
  widgets = new Map(); // Charts and sounds, by slot.

  constructor(parent) {
    this.root = element("div", parent, { className: "slots" });
    views.add(this);
  }

  show({ html, overlays }) {
    this.overlays = overlays;
    if (html !== this.html) {
      this.root.innerHTML = this.html = html;
      this.slots = [...this.root.querySelectorAll("[data-slot]")];
      for (const [name, widget] of this.widgets) {
        const slot = this.slots.find((each) => each.dataset.slot === name);
        if (slot) slot.append(widget.root);
        else this.widgets.delete(name) && widget.close();
      }
    }
    this.fillSlots(false);
  }

  fillSlots(isMoving) {
    if (!currentFrame) return;
    this.root.ariaBusy = String(isMoving); // Screen readers wait until the slider stops.
    clearTimeout(this.busyTimer);
    this.busyTimer = setTimeout(() => (this.root.ariaBusy = "false"), 500);
    for (const slot of this.slots) {
      const part = currentFrame[slot.dataset.slot] ?? slot.dataset.placeholder;
      slot.classList.toggle("slot-missing", part === undefined);
      if (part !== undefined) this.fillSlot(slot, part);
    }
  }

  fillSlot(slot, part) {
    const name = slot.dataset.slot;
    const fill = "fill" in slot.dataset;
    const getWidget = (create) =>
      this.widgets.get(name) ?? this.widgets.set(name, create()).get(name);
    if (typeof part === "string") {
      if (slot.textContent !== part) slot.textContent = part;
    } else if (part.figure) {
      const figure = addOverlay(part.figure, this.overlays[name]);
      getWidget(() => new Chart(slot)).show({ figure, name, alt: part.alt, fill, isLive: true });
    } else if (part.sounds) {
      const firstIndex = Number(slot.dataset.firstSound ?? 0);
      const createAudio = (index) => new MixedAudio(firstIndex + index);
      getWidget(() => new Sounds(slot, createAudio)).show({ ...part, fill });
    } else if (slot.shownHtml !== part.html) {
      slot.innerHTML = slot.shownHtml = part.html;
    }
  }

  close() {
    views.delete(this);
    for (const widget of this.widgets.values()) widget.close();
    this.root.remove();
  }
}

export const show = (parent, data) => update(parent, Slots, data);
