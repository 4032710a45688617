// Spectrograms that play when pressed. One sound plays at a time, and it carries on from the same
// moment when its audio is replaced, so that a change of SNR can be heard as it happens.

import { element, update } from "./dom.js";

function paint(canvas, { picture, columns }, palette) {
  const levels = atob(picture);
  Object.assign(canvas, { width: columns, height: levels.length / columns });
  const image = new ImageData(canvas.width, canvas.height);
  const pixels = new Uint32Array(image.data.buffer);
  for (let i = 0; i < levels.length; i++) pixels[i] = palette[levels.charCodeAt(i)];
  canvas.getContext("2d").putImageData(image, 0, 0);
}

function paletteOf(colours) {
  const context = new OffscreenCanvas(256, 1).getContext("2d", { willReadFrequently: true });
  const ramp = context.createLinearGradient(0, 0, 256, 0);
  colours.forEach((colour, i) => ramp.addColorStop(i / (colours.length - 1), colour));
  context.fillStyle = ramp;
  context.fillRect(0, 0, 256, 1);
  return new Uint32Array(context.getImageData(0, 0, 256, 1).data.buffer);
}

class Card {
  constructor(parent, audio) {
    this.button = element("button", parent, { className: "sound", ariaPressed: "false" });
    this.canvas = element("canvas", this.button);
    this.label = element("span", this.button, { className: "sound-label" });
    const head = element("span", this.button, { className: "sound-head" });
    this.audio = audio ??= element("audio", this.button, { preload: "none" });
    const follow = () => {
      this.button.ariaPressed = String(!audio.paused);
      head.style.left = `${(100 * audio.currentTime) / (audio.duration || 1)}%`;
      if (!audio.paused) requestAnimationFrame(follow);
    };
    audio.onplay = follow;
    this.button.onclick = () => (audio.paused ? this.play(0) : audio.pause());
  }

  play(from) {
    for (const other of document.querySelectorAll("audio")) other.pause();
    Object.assign(this.audio, { src: this.url, currentTime: from });
    this.audio.play().catch(() => {}); // Refused only if another press has overtaken this one.
  }

  show(sound, palette) {
    if (sound.picture !== this.picture) paint(this.canvas, sound, palette);
    this.picture = sound.picture;
    this.label.textContent = sound.label;
    this.button.title = sound.about;
    const changed = sound.url !== this.url;
    this.url = sound.url;
    if (changed && !this.audio.paused) this.play(this.audio.currentTime);
  }
}

export class Sounds {
  // `createAudio(index)` may give each card a player in place of an audio element.
  constructor(parent, createAudio) {
    this.createAudio = createAudio;
    this.root = element("div", parent, { className: "sounds" });
    this.cards = [];
  }

  show({ sounds, colours, across, height, fill }) {
    this.palette ??= paletteOf(colours);
    this.root.style.cssText = `--across: ${across}; --least: ${height}px`;
    this.root.classList.toggle("fill", fill);
    for (const spare of this.cards.splice(sounds.length)) spare.button.remove();
    sounds.forEach((sound, i) => {
      (this.cards[i] ??= new Card(this.root, this.createAudio?.(i))).show(sound, this.palette);
    });
    this.root.dataset.drawn = performance.now();
  }

  close() {
    for (const card of this.cards) card.audio.pause();
    this.root.remove();
  }
}

export const show = (parent, data) => update(parent, Sounds, data);
