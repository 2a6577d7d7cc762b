import { createRequire } from 'node:module';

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
