import { RE2JS } from 're2js';

export interface Pattern {
  /** Instructions in the compiled program, to which the time of a search is proportional. */
  readonly size: number;
  /** Searches anywhere in the text, in time linear in its length. */
  test(text: string): boolean;
}

/** Throws if the source is not an RE2 expression. */
export function compilePattern(source: string): Pattern {
  const compiled = RE2JS.compile(source);
  return { size: compiled.programSize(), test: (text) => compiled.test(text) };
}
