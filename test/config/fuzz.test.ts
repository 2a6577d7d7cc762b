import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { load } from 'js-yaml';
import { expect, it } from 'vitest';
import { readConfiguration } from '../../lib/config/read-configuration.ts';
import { packagePath } from '../../lib/package-root.ts';
import { damagedText, damagedValue } from '../protocol/damage.ts';

const example = readFileSync(packagePath('examples/config/queues.yaml'), 'utf8');
const syntax = [
  ...':-#&*!|>\'"[]{},?%\t\n\r\0 ',
  '\uFEFF',
  '\uD800',
  '&a ',
  '*a',
  '<<: ',
  '\n---\n',
  '!!binary ',
  '__proto__',
];

function expectVerdicts(texts) {
  const verdicts = new Set();
  const property = fc.property(texts, (text) => {
    const result = readConfiguration(text);
    verdicts.add(result.ok);
    // What is accepted is stored as JSON, and never validated again.
    if (result.ok) expect(JSON.parse(JSON.stringify(result.configuration))).toEqual(result.configuration);
    else expect(result.errors).not.toEqual([]);
    for (const { line = 1, message } of result.ok ? result.warnings : result.errors) {
      expect(line).toBeGreaterThanOrEqual(1);
      expect(line).toBeLessThanOrEqual(text.split(/\r\n?|\n/).length + 1);
      expect(message).toMatch(/^.{20,700}$/s);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 1500 });
  expect(verdicts).toEqual(new Set([true, false]));
}

it('reads or refuses a file with any characters changed', () => {
  expectVerdicts(damagedText(example, syntax));
});

it('reads or refuses a file with any value replaced', () => {
  expectVerdicts(damagedValue(load(example)).map((value) => JSON.stringify(value)));
});
