import { expect } from 'vitest';
import { Random } from '../../faults/random.ts';

export class Dice extends Random {
  /** What `make` gives, with the given probability. */
  maybe<T>(probability: number, make: () => T) {
    return this.chance(probability) ? make() : undefined;
  }

  several<T>(low: number, high: number, make: (index: number) => T) {
    return Array.from({ length: this.between(low, high) }, (_, index) => make(index));
  }
}

export type Meet = (situation: string) => void;

/**
 * Checks a property on each seed, and that the runs met every situation that it is about.
 * PROPERTY_SCALE multiplies the number of seeds; PROPERTY_SEED replays one.
 */
export function forSeeds(count: number, situations: readonly string[], check: (dice: Dice, meet: Meet) => void) {
  const { PROPERTY_SEED: only, PROPERTY_SCALE: scale = 1 } = process.env;
  const seeds = only ? [Number(only)] : Array.from({ length: count * Number(scale) }, (_, index) => index + 1);
  const met = new Set<string>();
  for (const seed of seeds) {
    try {
      check(new Dice(seed), (situation) => met.add(situation));
    } catch (error) {
      (error as Error).message = `PROPERTY_SEED=${seed}: ${(error as Error).message}`;
      throw error;
    }
  }
  const missed = only ? [] : situations.filter((situation) => !met.has(situation));
  expect(missed, 'situations that no run met').toEqual([]);
}
