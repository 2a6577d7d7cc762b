import { readdirSync, readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { packagePath } from '../../lib/package-root.ts';
import { readRequest } from '../../lib/protocol/read-request.ts';
import { schemaFiles } from '../../lib/protocol/schemas/files.ts';
import { damagedRequest } from './damage.ts';
import { samples } from './samples.ts';
import { event, reply, request, stored } from './stored-schemas.ts';

function isReadWhole(json) {
  const result = readRequest(json);
  return (
    result.ok &&
    Object.values(result.request).every((list) => !Array.isArray(list) || list.every((item) => !item.problem))
  );
}

it('keeps schemas/ current: run `npm run schemas` if this fails', () => {
  expect(Object.fromEntries(readdirSync(packagePath('schemas')).map((name) => [name, stored(name)]))).toEqual(
    schemaFiles(),
  );
});

it('holds for the examples in the manual', () => {
  const blocks = readFileSync(packagePath('docs/protocol.md'), 'utf8').matchAll(/```json\n(.*?)```/gs);
  const [sent, received] = [...blocks].map(([, text]) => JSON.parse(text));
  expect([request(sent), isReadWhole(sent), reply(received)]).toEqual(['valid', true, 'valid']);
});

describe('the request schema', () => {
  it.each(samples)('holds for a $type', (sample) => {
    expect(request(sample)).toBe('valid');
  });

  it('agrees with the reader on damaged requests', () => {
    // A schema cannot tell whether an amount is whole in raw units, nor compare a number that is written as a string.
    const beyondSchema =
      /is not a whole number|is above 9007|does not fit 64|only vcore has|a whole number from [^"]*\\"/;
    const property = fc.property(damagedRequest, (json) => {
      fc.pre(!beyondSchema.test(JSON.stringify(readRequest(json))));
      expect(request(json) === 'valid').toBe(isReadWhole(json));
    });
    fc.assert(property, { seed: 1, numRuns: 5000 });
  });
});

describe('the schemas of what is sent', () => {
  const message = { stream: 'node', sequence: 1, epoch: 1, incarnation: 'a', applied: [], replies: [] };
  const detail = { rmID: 'rm', partition: 'default', sequence: 1, incarnation: 'a', shapes: [], idleNodes: [] };
  const demand = { source: 'fairlead', 'detail-type': 'Demand Changed', detail };

  it('allow fields that a later release may add', () => {
    expect([reply({ ...message, later: 1 }), event({ ...demand, detail: { ...detail, later: 1 } })]).toEqual([
      'valid',
      'valid',
    ]);
  });

  it.each([
    ['must be >= 1', reply, { ...message, sequence: 0 }],
    ["required property 'reason'", reply, { ...message, replies: [{ type: 'ErrorResponse', body: {} }] }],
    [
      'value must be string',
      reply,
      {
        ...message,
        replies: [
          { type: 'AllocationResponse', body: { new: [{ resourcePerAlloc: { resources: { gpu: { value: 1 } } } }] } },
        ],
      },
    ],
    ["required property 'queues'", event, { ...demand, 'detail-type': 'Queue Usage' }],
    [
      "required property 'placeable'",
      event,
      { ...demand, detail: { ...detail, shapes: [{ resource: {}, count: 1 }] } },
    ],
  ])('refuse a message: %s', (cause, validate, bad) => {
    expect(validate(bad)).toContain(cause);
  });
});
