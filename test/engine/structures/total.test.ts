import { describe, expect, it } from 'vitest';
import { Total } from '../../../lib/engine/resources/total.ts';
import { type Dice, forSeeds } from '../properties/seeds.ts';

const TYPES = [0, 1, 2];

const drawVector = (dice: Dice) =>
  dice.several(1, TYPES.length, () =>
    dice.pick([
      0,
      dice.between(1, 9),
      2 ** 40 + dice.between(0, 999),
      Number.MAX_SAFE_INTEGER - dice.between(0, 2 ** 30),
    ]),
  );

const exactSum = (vectors: readonly number[][], type: number) =>
  vectors.reduce((sum, vector) => sum + BigInt(vector[type] ?? 0), 0n);

function totalOf(vectors: readonly number[][]) {
  const total = new Total();
  for (const vector of vectors) total.add(vector, 1);
  return total;
}

const exactly = (total: Total) => TYPES.map((type) => BigInt(total.exact(type)));

describe('Total', () => {
  it('equals the sum in BigInt past 2^53, and comes back to zero', () => {
    forSeeds(10, ['no double holds it'], (dice, meet) => {
      const total = new Total();
      const model: number[][] = [];
      for (let step = 0; step < 150 || model.length > 0; step++) {
        if (step < 150 && (model.length === 0 || dice.chance(0.7))) {
          model.push(drawVector(dice));
          total.add(model[model.length - 1], 1);
        } else {
          total.add(model.splice(dice.between(0, model.length - 1), 1)[0], -1);
        }
        const sums = TYPES.map((type) => exactSum(model, type));
        expect(exactly(total)).toEqual(sums);
        expect(TYPES.map((type) => total.at(type))).toEqual(sums.map(Number));
        if (sums.some((sum) => BigInt(Number(sum)) !== sum)) meet('no double holds it');
      }
      expect(total.isZero).toBe(true);
    });
  });

  it('takes in and gives back another total without loss', () => {
    forSeeds(40, ['both past 2^53'], (dice, meet) => {
      const [own, others] = [0, 1].map(() => dice.several(0, 30, () => drawVector(dice)));
      const total = totalOf(own);
      total.addTotal(totalOf(others), 1);
      expect(exactly(total)).toEqual(TYPES.map((type) => exactSum([...own, ...others], type)));
      total.addTotal(totalOf(others.toReversed()), -1);
      expect(exactly(total)).toEqual(TYPES.map((type) => exactSum(own, type)));
      if ([own, others].every((vectors) => exactSum(vectors, 0) > 2n ** 53n)) meet('both past 2^53');
    });
  });

  it('sees a difference of a few units between a huge quota and its usage', () => {
    forSeeds(40, ['the doubles are equal'], (dice, meet) => {
      const vectors = dice.several(20, 900, () => drawVector(dice));
      const used = totalOf(vectors);
      const left = dice.between(-3, 3);
      const quota = new Total();
      quota.set(0, exactSum(vectors, 0) + BigInt(left));
      expect(quota.minus(used, 0)).toBe(left);
      if (left !== 0 && quota.at(0) === used.at(0)) meet('the doubles are equal');
    });
  });
});
