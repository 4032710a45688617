// The live slider of ui/playback.py. It selects the frame that the page's slots show.

import { element, update } from "./dom.js";
import { FrameStore } from "./frames.js";
import { mixer } from "./mixer.js";
import { showFrame } from "./slots.js";

const KEYBOARD_COMMIT_DELAY_MS = 250; // A run of key presses makes one history entry.
const PLAY_STEP_MS = 250;

let activeSlider;
let pageFrame; // The frame of the page's last run, which may arrive before the slider exists.

class Slider {
  unconfirmedValues = []; // Sent to the server, and not yet sent back.
  listeners = new AbortController();

  constructor(parent) {
    activeSlider = this;
    this.root = element("div", parent, { className: "live-slider" });
    this.playButton = element("button", this.root, { onclick: () => this.togglePlay() });
    const body = element("div", this.root);
    const header = element("div", body, { className: "live-header" });
    this.label = element("span", header);
    this.readout = element("output", header, { ariaLive: "off" });
    this.input = element("input", body, { type: "range", min: 0 });
    this.loadedBar = element("div", body, { className: "live-loaded" });
    this.note = element("div", body, { className: "live-note" });
    this.input.onpointerdown = () => this.beginInteraction(true);
    this.input.oninput = () => this.handleInput();
    this.input.onblur = () => this.isMoving && !this.isHeld && !this.isPlaying && this.commit();
    const options = { signal: this.listeners.signal };
    for (const type of ["pointerup", "pointercancel"]) {
      addEventListener(type, () => this.isHeld && this.commit(), options);
    }
    addEventListener("popstate", () => (this.unconfirmedValues = []), options);
  }

  get index() {
    return this.input.valueAsNumber;
  }

  get isBusy() {
    return this.isHeld || this.isMoving || this.isPlaying;
  }

  show(data) {
    const previous = this.data;
    this.data = data;
    this.values = data.steps.map(([value]) => value);
    this.label.textContent = this.input.ariaLabel = data.label;
    this.label.title = this.input.ariaDescription = data.help;
    this.input.max = this.values.length - 1;
    this.input.disabled = !data.isVisible;
    this.playButton.hidden = !data.canPlay || !data.fetchGroups.length;
    this.root.hidden = !data.isVisible && !data.canPlay;
    mixer.url = data.soundsUrl;
    if (data.framesUrl !== this.store?.url) {
      this.store?.abortRequests();
      const onChange = () => this.scheduleRender();
      this.store = new FrameStore(data.framesUrl, this.values, data.fetchGroups, onChange);
      this.loadedBar.replaceChildren(...this.values.map(() => document.createElement("i")));
    }
    this.acceptValue(data.value, previous?.value);
    this.receiveFrame();
    const prefersStill = matchMedia("(prefers-reduced-motion: reduce)").matches;
    if (data.autoplay && !previous?.autoplay && !prefersStill) this.togglePlay();
  }

  // Takes the server's value, unless that predates a value which this slider has sent.
  acceptValue(value, previousValue) {
    const sent = this.unconfirmedValues;
    if (sent.length && value !== sent.at(-1) && [previousValue, ...sent].includes(value)) return;
    this.unconfirmedValues = [];
    if (!this.isBusy) this.input.value = this.values.indexOf(value);
  }

  receiveFrame() {
    if (pageFrame?.framesUrl === this.store.url) {
      if (pageFrame.isPreview) {
        this.store.frames.set(this.values.indexOf(pageFrame.value), pageFrame.frame);
      }
      this.store.isReady = true;
      this.store.isPrefetching ||= this.data.prefetch === "at-once";
    }
    this.render();
  }

  beginInteraction(isHeld) {
    this.isHeld = isHeld;
    this.isPlaying = false;
    clearTimeout(this.timer);
    this.store.errors.clear();
    this.store.isPrefetching = this.data.prefetch !== "never";
    this.scheduleRender();
  }

  handleInput() {
    if (!this.isHeld) {
      this.beginInteraction(false);
      this.timer = setTimeout(() => this.commit(), KEYBOARD_COMMIT_DELAY_MS);
    }
    this.isMoving = true;
    this.render();
  }

  commit() {
    clearTimeout(this.timer);
    this.isHeld = this.isMoving = this.isPlaying = false;
    const value = this.values[this.index];
    if (value !== (this.unconfirmedValues.at(-1) ?? this.data.value) || this.data.autoplay) {
      this.unconfirmedValues.push(value);
      this.send(value);
    }
    this.render();
  }

  // Steps down through the noisy frames, waiting for each. A pause resumes where it stopped.
  togglePlay() {
    if (this.isPlaying) {
      this.pausedIndex = this.index;
      return this.commit();
    }
    const queue = [...this.store.fetchable]
      .filter((index) => this.data.steps[index][2] > 0)
      .filter((index) => this.index !== this.pausedIndex || index <= this.index)
      .sort((a, b) => b - a);
    if (!queue.length) return;
    this.beginInteraction(false);
    this.isPlaying = this.isMoving = true;
    this.pausedIndex = undefined;
    const advance = () => {
      const isWaiting = this.store.requests.has(this.index) || !this.store.isReady;
      if (!isWaiting && !queue.length) return this.commit();
      if (!isWaiting) this.input.value = queue.shift();
      this.render();
      this.timer = setTimeout(advance, PLAY_STEP_MS);
    };
    this.input.value = queue.shift();
    this.render();
    this.timer = setTimeout(advance, PLAY_STEP_MS);
  }

  scheduleRender() {
    if (this.store.isReady) this.requestFrames();
    this.animationFrame ??= requestAnimationFrame(() => this.render());
  }

  requestFrames() {
    // A hidden slider never moves. A playing one waits at each step, as if at rest.
    if (!this.root.hidden) this.store.requestFrames(this.index, !this.isHeld || !this.isMoving);
  }

  render() {
    cancelAnimationFrame(this.animationFrame);
    this.animationFrame = undefined;
    const { index, store } = this;
    const [value, label, noiseGain] = this.data.steps[index];
    const isConfirmed = pageFrame?.framesUrl === store.url && pageFrame.value === value;
    const usesPageFrame = isConfirmed && !this.isMoving;
    const shownIndex = usesPageFrame ? index : store.findNearest(index);
    if (shownIndex !== undefined) {
      showFrame(usesPageFrame ? pageFrame.frame : store.frames.get(shownIndex), this.isMoving);
    }
    if (store.isReady) this.requestFrames();
    mixer.setNoiseGain(noiseGain);

    this.readout.textContent = this.input.ariaValueText = label;
    this.input.style.setProperty("--fraction", index / this.input.max);
    this.playButton.ariaLabel = this.playButton.title = this.isPlaying ? "Pause" : "Play";
    this.playButton.classList.toggle("playing", Boolean(this.isPlaying));
    const isLoading = [...store.fetchable].some((other) => !store.frames.has(other));
    [...this.loadedBar.children].forEach((mark, other) => {
      mark.classList.toggle("loaded", isLoading && store.isPrefetching && store.frames.has(other));
    });
    const shownLabel = this.data.steps[shownIndex]?.[1];
    this.note.textContent =
      shownLabel && shownIndex !== index ? `Showing ${shownLabel} until ${label} is scored` : "";
    this.root.toggleAttribute("data-waiting", shownIndex !== index);
    this.root.dataset.frameCount = store.frames.size;
    document.body.classList.toggle("live-outdated", shownIndex === undefined);
    document.body.classList.toggle("live-unconfirmed", !usesPageFrame);
  }

  close() {
    clearTimeout(this.timer);
    cancelAnimationFrame(this.animationFrame);
    this.listeners.abort();
    this.store.abortRequests();
    this.root.remove();
    if (activeSlider !== this) return;
    activeSlider = undefined;
    showFrame(undefined);
    document.body.classList.remove("live-outdated", "live-unconfirmed");
  }
}

export function show(parent, data, send) {
  if (data.frame) {
    const received = (pageFrame = { ...data, frame: JSON.parse(data.frame) });
    activeSlider?.receiveFrame();
    return () => pageFrame === received && (pageFrame = undefined);
  }
  const close = update(parent, Slider, data);
  activeSlider.send = send;
  return close;
}
