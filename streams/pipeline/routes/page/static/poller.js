// Repeats one reading, at a pace that keeps its cost to the worker small.

const SHORTEST_REST_MS = 5000;
const LONGEST_REST_MS = 30_000;
// A slow answer means a large cluster or a busy worker, and either is a reason to ask less often.
const REST_PER_READING = 30;

export class Poller {
  answer = null; // the last good one
  readAt = null; // when that came
  error = null; // of the last reading
  restMs = SHORTEST_REST_MS;
  #dueMs = 0;
  #reading = null; // its AbortController

  /** `read` takes an AbortSignal. `onChange` is called after each reading. */
  constructor(read, onChange) {
    this.read = read;
    this.onChange = onChange;
  }

  get isBusy() {
    return this.#reading !== null;
  }

  pollIfDue() {
    if (!this.isBusy && performance.now() >= this.#dueMs) this.poll();
  }

  async poll() {
    this.#reading?.abort();
    const reading = (this.#reading = new AbortController());
    const startedMs = performance.now();
    const { answer, error = null } = await this.read(reading.signal).then(
      (answer) => ({ answer }),
      (error) => ({ error }),
    );
    if (reading.signal.aborted) return;
    reading.abort(); // of several requests, the others may still be in hand after one has failed
    this.#reading = null;
    this.error = error;
    if (!error) [this.answer, this.readAt] = [answer, new Date()];
    const earnedMs = error ? 0 : (performance.now() - startedMs) * REST_PER_READING;
    this.restMs = Math.min(Math.max(earnedMs, SHORTEST_REST_MS), LONGEST_REST_MS);
    this.#dueMs = performance.now() + this.restMs;
    this.onChange();
  }

  /** Drops the answer, and any reading in hand. */
  clear() {
    this.#reading?.abort();
    this.#reading = this.answer = this.readAt = this.error = null;
    this.#dueMs = 0;
  }
}
