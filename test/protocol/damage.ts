// Generators of input that is nearly right, which reaches further into a parser than noise does.
import fc from 'fast-check';
import { samples } from './samples.ts';

export function soupOf(pieces: string[]) {
  return fc.array(fc.constantFrom(...pieces), { maxLength: 8 }).map((chosen) => chosen.join(''));
}

/** The text with a few short runs of characters replaced. */
export function damagedText(text: string, pieces: string[]) {
  const edit = fc.tuple(fc.noBias(fc.nat(text.length)), fc.nat(4), fc.constantFrom('', ...pieces));
  return fc
    .array(edit, { minLength: 1, maxLength: 3 })
    .map((edits) =>
      edits.reduce((soFar, [at, length, piece]) => soFar.slice(0, at) + piece + soFar.slice(at + length), text),
    );
}

function pathsIn(value: unknown): string[][] {
  if (typeof value !== 'object' || value === null) return [[]];
  return [[], ...Object.entries(value).flatMap(([key, inner]) => pathsIn(inner).map((path) => [key, ...path]))];
}

function replaced(value, [key, ...rest]: string[], replacement) {
  if (key === undefined) return replacement;
  const inner = replaced(value[key], rest, replacement);
  return Array.isArray(value) ? value.with(Number(key), inner) : { ...value, [key]: inner };
}

const awkward = [
  'null',
  '""',
  '-1',
  '-0',
  '0.5',
  '1e308',
  '9007199254740993',
  '"-7"',
  '"__proto__"',
  '"constructor"',
  '[]',
  '{}',
]
  .concat(['{"__proto__":{"value":"1"}}', '{"resources":{"__proto__":{}}}', '{"resources":[]}', '[null]', 'true'])
  .map((text) => JSON.parse(text));

/** The JSON value with any one part replaced. */
export function damagedValue(value: unknown) {
  const replacement = fc.oneof(fc.constantFrom(...awkward), fc.jsonValue({ maxDepth: 2 }));
  return fc.tuple(fc.constantFrom(...pathsIn(value)), replacement).map(([path, part]) => replaced(value, path, part));
}

export const damagedRequest = fc.oneof(...samples.map(damagedValue));
