import { readFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { packagePath } from '../../lib/package-root.ts';
import { limits } from '../../lib/protocol/limits.ts';

it('states every limit once in docs/limits.md, with its value', () => {
  const rows = readFileSync(packagePath('docs/limits.md'), 'utf8').matchAll(/^\| `(\w+)` \| ([\d,]+) \|/gm);
  const stated = [...rows].map(([, name, value]) => `${name} ${value.replaceAll(',', '')}`);
  expect(stated.sort()).toEqual(
    Object.entries(limits)
      .map((entry) => entry.join(' '))
      .sort(),
  );
});

it('keeps the largest item within an SQS message, even if every character needs escaping', () => {
  const escapedBytes = '\\u0000'.length;
  const tags = limits.mapLength + limits.entriesPerMap;
  const groups = limits.groupsLength + limits.groupsPerUser;
  const resource = limits.typesPerResource * (limits.resourceTypeLength + 10);
  const names = 8 * limits.nameLength + limits.queueDepth * (limits.queueNameLength + 1);
  expect(escapedBytes * (tags + groups + resource + names)).toBeLessThan(limits.requestBytes);
});

it('lets the YAML of the deepest queue nest as it must', () => {
  // A list and a mapping for each queue; the rest is the partition above and a limit below.
  expect(2 * limits.queueDepth + 8).toBeLessThanOrEqual(limits.configurationNesting);
});
