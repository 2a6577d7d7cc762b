import { createRequire } from 'node:module';
import { limits } from '../protocol/limits.ts';

export interface Pattern {
  /** Instructions in the compiled program, to which the time of a search is proportional. */
  readonly size: number;
  /** Searches anywhere in the text, in time linear in its length. */
  test(text: string): boolean;
}

/** Few configurations have a pattern, so the engine is loaded on first use. Bundlers follow only a bare `require`. */
function loadEngine(): typeof import('re2js') {
  return typeof require === 'function' ? require('re2js') : createRequire(import.meta.url)('re2js');
}

/** Throws if the source is not an RE2 expression. */
export function compilePattern(source: string): Pattern {
  const compiled = loadEngine().RE2JS.compile(source);
  return { size: compiled.programSize(), test: (text) => compiled.test(text) };
}

const repeatCountMax = 1000;
const expandedLengthMax = 100_000;

/** An upper bound on the length with counted repeats written out. RE2 caps the product of nested counts. */
function expandedLength(source: string): number {
  let factor = 1;
  for (const [, least, most] of source.matchAll(/\{(\d+)(?:,(\d*))?\}/g)) {
    factor = Math.min(factor * Math.max(Number(most || least), 1), repeatCountMax);
  }
  return source.length * factor;
}

/** Checks the patterns of one configuration. A search is linear, but compiling a short pattern can take seconds. */
export class PatternBudget {
  #length = 0;
  #size = 0;
  #unicodeParts = 0;

  /** Why the pattern cannot be used, with the fix; undefined if it can. */
  spend(source: string): string | undefined {
    this.#length += source.length;
    if (this.#length > limits.patternLength) {
      return `takes the file's patterns past ${limits.patternLength} characters; list the names instead`;
    }
    if (expandedLength(source) > expandedLengthMax) return 'is too long for its repeat counts; use + or * instead';
    this.#unicodeParts += source.match(/\\[pP]|\\x\{|\P{ASCII}/gu)?.length ?? 0;
    if (this.#unicodeParts > limits.patternUnicodeParts) {
      return `takes the file past ${limits.patternUnicodeParts} Unicode classes and characters; use ASCII ranges or "."`;
    }
    try {
      this.#size += compilePattern(source).size;
    } catch (error) {
      const cause = error instanceof Error ? error.message.slice(0, 200) : error;
      const fix = source === '*' ? 'to match everyone, leave the list out' : 'correct it, or list the names';
      return `is not an RE2 expression (${cause}); ${fix}`;
    }
    if (this.#size <= limits.patternSize) return undefined;
    return `takes the file's patterns past ${limits.patternSize} instructions; use smaller repeat counts`;
  }
}
