import fc from 'fast-check';
import { expect, it } from 'vitest';
import { LogPump } from '../../../lib/jobs/agent/log-pump.ts';
import { Output, outputBytesMax, type Piece, pieceBytes } from '../../../lib/jobs/agent/output.ts';
import type { LogChunk } from '../../../lib/jobs/bodies.ts';
import { appendSchema } from '../../../lib/jobs/requests.ts';
import { limits } from '../../../lib/protocol/limits.ts';

function drain(output: Output, bytesMax: number) {
  const pieces: Piece[] = [];
  while (!output.isEmpty) {
    const taken = output.take(bytesMax);
    expect(taken.reduce((sum, { data }) => sum + data.length + pieceBytes, 0)).toBeLessThanOrEqual(bytesMax);
    pieces.push(...taken);
  }
  return pieces;
}

const tagged = (pieces: readonly Piece[]) =>
  pieces.flatMap(({ stream, data }) => [...data].map((byte) => stream + byte));

it('passes on every byte in order, whatever the batch size', () => {
  const write = fc.record({
    stream: fc.constantFrom('stdout', 'stderr'),
    data: fc.uint8Array({ maxLength: 300, size: 'max' }).map((bytes) => Buffer.from(bytes)),
  });
  const property = fc.property(fc.array(write), fc.integer({ min: 70, max: 900 }), (writes, bytesMax) => {
    const output = new Output(1_000_000);
    for (const { stream, data } of writes) output.write(stream, data);
    output.end();
    expect(tagged(drain(output, bytesMax))).toEqual(tagged(writes));
  });
  fc.assert(property, { seed: 8 });
});

it('keeps the start and the end of a flood, and says how much is missing', () => {
  const output = new Output(4000);
  const text = Array.from({ length: 5000 }, (_, line) => `${line}\n`);
  for (const line of text) output.write('stdout', Buffer.from(line));
  output.end();
  const [head = '', warning, count, tail] = drain(output, 100_000).map(({ data }) => data.toString());
  const all = text.join('');
  expect(head).toBe(all.slice(0, 3000 - pieceBytes));
  expect(warning).toContain('over 4000 bytes');
  expect(count).toBe(`${all.length - head.length - 1000} bytes of output were dropped here`);
  expect(tail).toBe(all.slice(-1000));
});

it("gives every task of the largest job a share that the job's log can hold", () => {
  expect(outputBytesMax(1)).toBe(limits.logBytesPerAttempt);
  expect(outputBytesMax(limits.jobTasks) * limits.jobTasks).toBeLessThan(limits.logBytesPerJob);
});

it("stores a quiet task's output ahead of a neighbour's flood, in batches that the API takes", async () => {
  const batches: LogChunk[][] = [];
  const pump = new LogPump(
    async (chunks) => void batches.push(chunks),
    () => 0,
  );
  const [loud, quiet] = [0, 1].map((task) => ({ task, attempt: 1, output: new Output(limits.logBytesPerAttempt) }));
  loud.output.write('stdout', Buffer.alloc(4_000_000));
  for (let turn = 0; turn < 10_000; turn++) loud.output.write(turn % 2 ? 'stdout' : 'stderr', Buffer.from('x'));
  pump.notice(loud);
  quiet.output.write('stdout', Buffer.from('hi'));
  await pump.flush(quiet);
  expect(batches.slice(0, 2).flat()).toContainEqual({ task: 1, attempt: 1, stream: 'stdout', data: btoa('hi') });
  await pump.flush(loud);
  expect(batches.flat().reduce((sum, { data }) => sum + atob(data).length, 0)).toBe(4_010_002);
  for (const chunks of batches) appendSchema.parse({ session: 'a-session', job: 'j-000000000000', batch: 1, chunks });
});
