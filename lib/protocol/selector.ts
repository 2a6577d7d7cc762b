// Kubernetes label selectors over node attributes.
import { quote } from './describe.ts';
import { limits } from './limits.ts';
import type { StringMap } from './values.ts';

export interface SelectorTerm {
  readonly key: string;
  /** Absent if the term only asks whether the attribute exists. */
  readonly values?: readonly string[];
  readonly negated: boolean;
}

export interface Selector {
  /** The same for selectors that differ only in spacing, order, repeats or the spelling of an operator. */
  readonly text: string;
  readonly terms: readonly SelectorTerm[];
}

export class SelectorError extends Error {
  override readonly name = 'SelectorError';
}

const word = /^[\p{L}\p{N}_][\p{L}\p{N}_./:@+-]*$/u;

/** Whether a text can stand as an attribute's name or value in a selector. */
export function isSelectorWord(text: string): boolean {
  return word.test(text);
}

class Tokens {
  readonly #tokens: readonly string[];
  #at = 0;

  constructor(text: string) {
    this.#tokens = text.match(/[=!]=|[=!(),]|[^\s=!(),]+/g) ?? [];
  }

  get next(): string | undefined {
    return this.#tokens[this.#at];
  }

  skip(token: string): boolean {
    if (this.next !== token) return false;
    this.#at++;
    return true;
  }

  word(expected: string): string {
    const token = this.next;
    if (token === undefined || !isSelectorWord(token)) this.fail(expected);
    this.#at++;
    return token;
  }

  fail(expected: string): never {
    const previous = this.#tokens[this.#at - 1];
    const place = previous === undefined ? 'at the start' : `after ${quote(previous)}`;
    const found = this.next === undefined ? 'the end' : quote(this.next);
    throw new SelectorError(`expected ${expected} ${place}, but found ${found}`);
  }
}

/** As in Kubernetes, `key=` asks for an empty value. */
function readValue(tokens: Tokens): string[] {
  return [tokens.next === undefined || tokens.next === ',' ? '' : tokens.word('a value')];
}

function readSet(tokens: Tokens): string[] {
  if (!tokens.skip('(')) tokens.fail('values in parentheses');
  const values = new Set<string>();
  do values.add(tokens.word('a value'));
  while (tokens.skip(','));
  if (!tokens.skip(')')) tokens.fail('"," or ")"');
  return [...values].sort();
}

function readTerm(tokens: Tokens): SelectorTerm {
  const absent = tokens.skip('!');
  const key = tokens.word('an attribute name');
  if (absent || tokens.next === undefined || tokens.next === ',') return { key, negated: absent };
  if (tokens.skip('=') || tokens.skip('==')) return { key, values: readValue(tokens), negated: false };
  if (tokens.skip('!=')) return { key, values: readValue(tokens), negated: true };
  if (tokens.skip('in')) return { key, values: readSet(tokens), negated: false };
  if (tokens.skip('notin')) return { key, values: readSet(tokens), negated: true };
  return tokens.fail('=, !=, in, notin or ","');
}

function formatTerm({ key, values, negated }: SelectorTerm): string {
  if (!values) return negated ? `!${key}` : key;
  if (values.length === 1) return `${key}${negated ? '!=' : '='}${values[0]}`;
  return `${key} ${negated ? 'notin' : 'in'} (${values.join(',')})`;
}

/** A blank text selects every node, and gives no selector. */
export function parseSelector(text: string): Selector | undefined {
  if (text.length > limits.selectorLength) {
    throw new SelectorError(`it is longer than ${limits.selectorLength} characters`);
  }
  const tokens = new Tokens(text);
  if (tokens.next === undefined) return undefined;
  const terms = new Map<string, SelectorTerm>();
  do {
    const term = readTerm(tokens);
    terms.set(formatTerm(term), term);
  } while (tokens.skip(','));
  if (tokens.next !== undefined) tokens.fail('"," or the end');
  if (terms.size > limits.selectorTerms) throw new SelectorError(`it has more than ${limits.selectorTerms} terms`);
  const sorted = [...terms].sort(([a], [b]) => (a < b ? -1 : 1));
  return { text: sorted.map(([written]) => written).join(','), terms: sorted.map(([, term]) => term) };
}

/** As in Kubernetes, `!=` and `notin` also match a node that lacks the attribute. */
export function matchesSelector(selector: Selector | undefined, attributes: StringMap): boolean {
  for (const { key, values, negated } of selector?.terms ?? []) {
    const value = Object.hasOwn(attributes, key) ? attributes[key] : undefined;
    const found = value !== undefined && (values === undefined || values.includes(value));
    if (found === negated) return false;
  }
  return true;
}
