import type { Rule } from '../framework/rule.ts';

/** With `preemption.minruntime`, work is no victim until it has run that long. A gang counts by its oldest member. */
export const minRunTime: Rule = {
  protectionIn({ settings: { minRunTimeMs } }) {
    if (minRunTimeMs === 0) return undefined;
    return ({ asks }) => asks.reduce((start, ask) => Math.min(start, ask.placedAt as number), Infinity) + minRunTimeMs;
  },
};
