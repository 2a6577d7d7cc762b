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

const SEEDS_IN_SEARCH_OF_A_SITUATION = 300;

/**
 * Checks a property on `count` seeds, and on more until the runs have met every situation that it is about.
 * PROPERTY_SCALE multiplies the count; PROPERTY_SEED replays one seed.
 */
export function forSeeds(count: number, situations: readonly string[], check: (dice: Dice, meet: Meet) => void) {
  const { PROPERTY_SEED: only, PROPERTY_SCALE: scale = 1 } = process.env;
  const unmet = new Set(situations);
  const checkSeed = (seed: number) => {
    try {
      check(new Dice(seed), (situation) => unmet.delete(situation));
    } catch (error) {
      (error as Error).message = `PROPERTY_SEED=${seed}: ${(error as Error).message}`;
      throw error;
    }
  };
  if (only) return checkSeed(Number(only));
  const isDue = (seed: number) =>
    seed <= count * Number(scale) || (unmet.size > 0 && seed <= SEEDS_IN_SEARCH_OF_A_SITUATION);
  for (let seed = 1; isDue(seed); seed++) checkSeed(seed);
  expect([...unmet], 'situations that no run met').toEqual([]);
}
