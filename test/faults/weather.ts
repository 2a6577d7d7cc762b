import type { Random } from './random.ts';

/** How likely each fault is: for each call, or from `coldStart` on for each invocation or message. */
const worstRates = {
  crashBefore: 0.01,
  crashAfter: 0.01,
  throttle: 0.05,
  falseFailure: 0.05,
  /** The SDK sends a conditional write again, and it fails against itself. */
  ownRetry: 0.08,
  /** A call times out, and takes effect later all the same. */
  lateEffect: 0.02,
  unprocessedKeys: 0.2,
  shortPage: 0.3,
  /** The items of one read are from different moments. */
  tornRead: 0.2,
  freeze: 0.01,
  failedBusEntry: 0.3,
  coldStart: 0.3,
  skewedClock: 0.5,
  /** Every call of one instance is slow, so that the others get far ahead of it. */
  slowInstance: 0.8,
  shortTimeout: 0.3,
  duplicateDelivery: 0.2,
  lateDelivery: 0.1,
  lostWake: 0.3,
  replyQueueDown: 0.3,
  busDown: 0.3,
  deadLettersDown: 0.3,
  schedulingThrows: 0.2,
};

export type Fault = keyof typeof worstRates;
export const faults = Object.keys(worstRates) as Fault[];

/** Which faults strike. Each seed gets its own mixture, since one fault can hide another. */
export class Weather {
  readonly struck = new Map<Fault, number>();
  readonly #random: Random;
  #rates: Partial<Record<Fault, number>> = {};

  constructor(random: Random) {
    this.#random = random;
  }

  worsen() {
    const chosen = faults.filter(() => this.#random.chance(0.5));
    this.#rates = Object.fromEntries(chosen.map((fault) => [fault, worstRates[fault] * this.#random.fraction()]));
  }

  set(rates: Partial<Record<Fault, number>>) {
    this.#rates = rates;
  }

  strikes(fault: Fault) {
    if (!this.#random.chance(this.#rates[fault] ?? 0)) return false;
    this.struck.set(fault, (this.struck.get(fault) ?? 0) + 1);
    return true;
  }
}
