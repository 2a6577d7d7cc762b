import { setImmediate } from 'node:timers/promises';

/** Virtual time. One thing happens at a time, and all that it sets off runs before the next. */
export class Timeline {
  now = Date.UTC(2030, 0, 1);
  /** Latest first. */
  readonly #agenda: { at: number; act: () => void }[] = [];

  after(delayMs: number, act: () => void) {
    const at = this.now + delayMs;
    let index = this.#agenda.length;
    while (index > 0 && this.#agenda[index - 1].at <= at) index--;
    this.#agenda.splice(index, 0, { at, act });
  }

  /** Runs until `done`, or for `limitMs`; tells which. */
  async run(limitMs: number, done = () => false, afterEach = () => {}) {
    const end = this.now + limitMs;
    await setImmediate();
    while (!done()) {
      const next = this.#agenda.at(-1);
      if (!next || next.at > end) {
        this.now = end;
        return false;
      }
      this.#agenda.pop();
      this.now = next.at;
      next.act();
      await setImmediate();
      afterEach();
    }
    return true;
  }
}
