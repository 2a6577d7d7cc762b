import fc from 'fast-check';
import { expect, it } from 'vitest';
import { matchesSelector, readAskTags, type Selector, TagError } from '../../lib/protocol/constraints.ts';
import { formatQuantity, parseQuantity, QuantityError } from '../../lib/protocol/quantity.ts';
import { readRequest, readRequestText } from '../../lib/protocol/read-request.ts';
import { damagedRequest, damagedText, soupOf } from './damage.ts';
import { samples } from './samples.ts';

const check = (property) => fc.assert(property, { seed: 1, numRuns: 2000 });
const resourceType = fc.constantFrom('vcore', 'memory', 'gpu');

function expectSound(result) {
  if (!result.ok) return expect(result.reason).toMatch(/^.{10,600}$/s);
  // The lanes store a request as JSON.
  expect(JSON.parse(JSON.stringify(result.request))).toEqual(result.request);
  for (const item of Object.values(result.request).filter(Array.isArray).flat()) {
    expect(item.partition).toMatch(/./s);
    const amounts = [item.resource, item.capacity, item.placeholderAsk].flatMap((resource) =>
      Object.values(resource ?? {}),
    );
    expect(amounts.filter((amount) => !Number.isSafeInteger(amount) || amount < 0)).toEqual([]);
    expect(Object.values(item.tags ?? item.attributes ?? {}).filter((value) => typeof value !== 'string')).toEqual([]);
  }
}

it('reads or refuses a request with any value replaced', () => {
  check(fc.property(damagedRequest, (json) => void expectSound(readRequest(json))));
  expect(Object.keys(Object.prototype)).toEqual([]);
});

it('reads or refuses a request with any characters changed', () => {
  const texts = samples.map((sample) => damagedText(JSON.stringify(sample), [...'{}[]",:-0e\\', 'null', '\uD800']));
  check(fc.property(fc.oneof(...texts), (text) => void expectSound(readRequestText(text))));
});

it('reads any text as a quantity within 64 bits, or refuses it', () => {
  const text = soupOf([...'0179.-+eEmkKMGi ', '9223372036854775807', '٣']);
  check(
    fc.property(resourceType, text, (type, written) => {
      try {
        const value = parseQuantity(type, written);
        return value >= 0n && value < 2n ** 63n;
      } catch (error) {
        return error instanceof QuantityError;
      }
    }),
  );
});

it('reads back exactly the quantity that it formats', () => {
  const round = fc.tuple(fc.bigInt(0n, 8000n), fc.constantFrom(1000n, 1024n), fc.bigInt(0n, 5n));
  const amount = fc.oneof(
    fc.bigInt(0n, 2n ** 63n - 1n),
    round.map(([count, base, power]) => count * base ** power),
  );
  check(fc.property(resourceType, amount, (type, value) => parseQuantity(type, formatQuantity(type, value)) === value));
});

it('refuses any text as a selector, or gives a canonical text that reads the same', () => {
  const selectorOf = (text) => readAskTags({ 'fairlead/selector': text }).selector;
  let accepted = 0;
  check(
    fc.property(
      soupOf(['a', 'b', 'a=b', ',', ',', '!', '=', '!=', ' in ', ' notin ', '(a,b)', '(', ')', ' ']),
      (text) => {
        let selector: Selector | undefined;
        try {
          selector = selectorOf(text);
        } catch (error) {
          return error instanceof TagError;
        }
        if (selector) accepted++;
        expect(selectorOf(selector?.text ?? '')).toEqual(selector);
      },
    ),
  );
  expect(accepted).toBeGreaterThan(50);
});

it('matches a selector exactly when each of its terms holds', () => {
  const [key, value] = [fc.constantFrom('a', 'b', 'toString'), fc.constantFrom('x', 'y', 'z')];
  const term = fc
    .tuple(key, value, value)
    .chain(([k, v, w]) =>
      fc.constantFrom(
        [k, (node) => node.has(k)],
        [`!${k}`, (node) => !node.has(k)],
        [`${k}=${v}`, (node) => node.get(k) === v],
        [`${k} != ${v}`, (node) => node.get(k) !== v],
        [`${k} in (${v}, ${w})`, (node) => [v, w].includes(node.get(k))],
        [`${k} notin (${v},${w})`, (node) => ![v, w].includes(node.get(k))],
      ),
    );
  check(
    fc.property(fc.array(term, { maxLength: 3 }), fc.array(fc.tuple(key, value), { maxLength: 4 }), (terms, pairs) => {
      const { selector } = readAskTags({ 'fairlead/selector': terms.map(([text]) => text).join() });
      return matchesSelector(selector, Object.fromEntries(pairs)) === terms.every(([, holds]) => holds(new Map(pairs)));
    }),
  );
});
