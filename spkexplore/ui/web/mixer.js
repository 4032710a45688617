// Plays a live slider's sounds. Each is fetched as two channels, speech and noise at 0 dB, and the
// slider sets the noise's gain.

const OUTPUT_GAIN = 0.8; // The same at every SNR, unless that would clip.
const RAMP_SECONDS = 0.02;

const findPeak = (samples) => samples.reduce((peak, x) => Math.max(peak, Math.abs(x)), 0);

class Mixer {
  noiseGain = 0;

  // The base URL of the sounds. A sound that is playing continues from the new one.
  set url(url) {
    const hasChanged = url !== this.baseUrl;
    this.baseUrl = url;
    if (hasChanged) this.playing?.play();
  }

  setNoiseGain(noiseGain) {
    this.noiseGain = noiseGain;
    this.playing?.applyGains();
  }
}

export const mixer = new Mixer();

// The part of HTMLAudioElement that sounds.js uses. It loops, so that a whole drag can be heard.
export class MixedAudio {
  offset = 0;

  constructor(index) {
    this.index = index;
  }

  get paused() {
    return mixer.playing !== this;
  }

  get currentTime() {
    if (!this.source) return this.offset;
    return (this.offset + mixer.context.currentTime - this.startTime) % this.duration;
  }

  set currentTime(seconds) {
    this.stopSource();
    this.offset = seconds;
  }

  async play() {
    const context = (mixer.context ??= new AudioContext());
    const request = (this.request = Symbol());
    if (this.paused) {
      mixer.playing?.pause();
      mixer.playing = this;
      this.onplay();
    }
    let buffer;
    try {
      const response = await fetch(`${mixer.baseUrl}/${this.index}`);
      buffer = await context.decodeAudioData(await response.arrayBuffer());
    } catch {
      // The URL has expired, or the server is away: handled below.
    }
    if (request !== this.request || this.paused) return;
    if (!buffer) return this.pause();
    this.duration = buffer.duration;
    this.currentTime = this.currentTime % buffer.duration;
    this.peaks = [0, 1].map((channel) => findPeak(buffer.getChannelData(channel)));
    const splitter = new ChannelSplitterNode(context, { numberOfOutputs: 2 });
    this.gains = this.computeGains().map((gain, channel) => {
      const node = splitter.connect(new GainNode(context, { gain }), channel);
      node.connect(context.destination);
      return node.gain;
    });
    this.source = new AudioBufferSourceNode(context, { buffer, loop: true });
    this.source.connect(splitter);
    this.source.start(0, this.offset);
    this.startTime = context.currentTime;
  }

  computeGains() {
    const peak = this.peaks[0] + mixer.noiseGain * this.peaks[1];
    const gain = Math.min(OUTPUT_GAIN, 0.98 / peak);
    return [gain, gain * mixer.noiseGain];
  }

  applyGains() {
    if (!this.source) return;
    this.computeGains().forEach((gain, channel) => {
      this.gains[channel].setTargetAtTime(gain, mixer.context.currentTime, RAMP_SECONDS);
    });
  }

  stopSource() {
    this.source?.stop();
    this.source = undefined;
  }

  pause() {
    this.stopSource();
    if (!this.paused) mixer.playing = undefined;
  }
}
