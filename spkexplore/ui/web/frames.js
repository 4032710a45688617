// Fetches a live slider's frames: the thumb's first, and then each group's, nearest first.

const MAX_PREFETCH_COUNT = 2; // Browsers allow six connections to a server, over all tabs.

export class FrameStore {
  frames = new Map(); // By step index.
  errors = new Map();
  requests = new Map();
  isPrefetching = false;

  // `values` are the steps' names in `url`, and `groups` the values that may be fetched.
  constructor(url, values, groups, onChange) {
    Object.assign(this, { url, values, onChange });
    this.groups = groups.map((group) => group.map((value) => values.indexOf(value)));
    this.fetchable = new Set(this.groups.flat());
  }

  findNearest(index, candidates = [...this.frames.keys()]) {
    return candidates.sort((a, b) => Math.abs(a - index) - Math.abs(b - index))[0];
  }

  isMissing(index) {
    return ![this.frames, this.errors, this.requests].some((map) => map.has(index));
  }

  // Starts requests for a thumb at `index`. One that is at rest has the server to itself.
  requestFrames(index, isAtRest) {
    const countRequests = (isPrefetch) =>
      [...this.requests.values()].filter((request) => request.isPrefetch === isPrefetch).length;
    const isAwaited = isAtRest && !this.frames.has(index) && !this.errors.has(index);
    if (isAwaited) this.abortRequests((other, request) => other !== index || request.isPrefetch);
    const hasCoarseFrames = this.groups[0]?.every((other) => this.frames.has(other));
    const isUrgent = isAtRest || hasCoarseFrames || !this.isPrefetching;
    if (isUrgent && this.fetchable.has(index) && this.isMissing(index) && !countRequests(false)) {
      this.fetchFrame(index, false);
    }
    while (this.isPrefetching && !isAwaited && this.requests.size < MAX_PREFETCH_COUNT) {
      const missing = this.groups.map((group) => group.filter((other) => this.isMissing(other)));
      const group = missing.find((indices) => indices.length);
      if (!group) break;
      this.fetchFrame(this.findNearest(index, group), true);
    }
  }

  async fetchFrame(index, isPrefetch) {
    const controller = new AbortController();
    this.requests.set(index, { controller, isPrefetch });
    try {
      const url = `${this.url}/${this.values[index]}${isPrefetch ? "?priority=prefetch" : ""}`;
      const response = await fetch(url, { signal: controller.signal });
      if (response.ok) {
        const stream = response.body.pipeThrough(new DecompressionStream("gzip"));
        this.frames.set(index, await new Response(stream).json());
      } else {
        this.errors.set(index, response.status);
      }
    } catch (error) {
      if (!controller.signal.aborted) this.errors.set(index, error);
    }
    if (controller.signal.aborted) return;
    this.requests.delete(index);
    this.onChange();
  }

  abortRequests(predicate = () => true) {
    for (const [index, request] of this.requests) {
      if (!predicate(index, request)) continue;
      request.controller.abort();
      this.requests.delete(index);
    }
  }
}
