import assert from 'node:assert/strict';
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import type { Readable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { packagePath } from '../../lib/package-root.ts';
import { tempDir } from '../support/temp.ts';

export const floorArgs = (file: string) => [packagePath('test/bench/floor.mjs'), file];
export const simulateArgs = (file: string) => [
  packagePath('dist/cli/main.js'),
  'simulate',
  '--json',
  '--events',
  'queue',
  file,
];

export function writeScenario(lines: Iterable<object>) {
  const file = join(tempDir(), 'workload.jsonl');
  for (const line of lines) appendFileSync(file, `${JSON.stringify(line)}\n`);
  return file;
}

/** The wall time and peak memory of a whole `node` process, with its output thrown away. */
export async function measureNode(args: string[]) {
  const start = performance.now();
  const child = spawn(process.execPath, ['--require', packagePath('test/bench/peak-memory.cjs'), ...args], {
    stdio: ['ignore', 'ignore', 'inherit', 'pipe'],
  });
  const [[status], peakKiB] = await Promise.all([once(child, 'exit'), text(child.stdio[3] as Readable)]);
  assert.equal(status, 0, `node ${args.join(' ')} failed`);
  return { ms: performance.now() - start, mib: Number(peakKiB) / 1024 };
}

/** An untimed run, so that a scheduler cannot look quick by placing too little. */
export async function countPlacements(file: string) {
  const child = spawn(process.execPath, simulateArgs(file), { stdio: ['ignore', 'pipe', 'inherit'] });
  let count = 0;
  for await (const line of createInterface({ input: child.stdout })) {
    for (const { type, body } of JSON.parse(line).replies ?? []) {
      if (type === 'AllocationResponse') count += body.new?.length ?? 0;
    }
  }
  return count;
}
