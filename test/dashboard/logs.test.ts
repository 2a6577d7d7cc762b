import { describe, expect, it } from 'vitest';
import { eventsKept, followEvents } from '../../lib/dashboard/page/state/event-log.ts';
import { asShown, JobLog, logBounds } from '../../lib/dashboard/page/state/job-log.ts';

describe('following events', () => {
  const window =
    (LowestID: number, HighestID: number, InstanceUUID = 'one') =>
    async (start: number, count: number) => {
      const length = Math.min(count, HighestID - start + 1);
      const records = Array.from({ length }, (_, index) => ({ objectID: `${InstanceUUID} ${start + index}` }));
      return { InstanceUUID, LowestID, HighestID, EventRecords: start < LowestID || length < 1 ? null : records };
    };
  const names = (log) => log.events.map((event) => event.objectID);

  it('adds each new event once, newest first', async () => {
    let log = await followEvents(undefined, window(0, -1));
    for (const highest of [0, 0, 2]) log = await followEvents(log, window(0, highest));
    expect(names(log)).toEqual(['one 2', 'one 1', 'one 0']);
  });

  it('skips to the latest after a burst', async () => {
    const log = await followEvents(await followEvents(undefined, window(0, 1)), window(0, 9999));
    expect([log.events.length, log.events[0].id, log.events.at(-1).id]).toEqual([eventsKept, 9999, 9000]);
  });

  it('leaves no hidden gap when the window has moved on', async () => {
    const log = await followEvents(await followEvents(undefined, window(0, 1)), window(7, 8));
    expect(names(log)).toEqual(['one 8', 'one 7']);
  });

  it('starts again when the scheduler does', async () => {
    const log = await followEvents(undefined, window(0, 1));
    expect(names(await followEvents(log, window(0, 2, 'two')))).toEqual(['two 2', 'two 1', 'two 0']);
    expect(names(await followEvents(log, window(0, 0)))).toEqual(['one 0']);
  });
});

describe("a job's log", () => {
  const chunk = (data: string | Buffer, task = 0) => ({
    task,
    attempt: 1,
    stream: 'stdout',
    data: Buffer.from(data).toString('base64'),
  });
  const logOf = (...pages) => {
    const log = new JobLog();
    for (const chunks of pages) log.add({ chunks, next: 0, more: false, job: {} });
    return log;
  };

  it('joins a line that is cut within a character and interleaved with another task', () => {
    const bytes = Buffer.from('héllo\n\nbye');
    const { lines } = logOf([chunk(bytes.subarray(0, 2)), chunk('other\n', 1)], [chunk(bytes.subarray(2))]);
    expect(lines.map(({ task, text }) => `${task}:${text}`)).toEqual(['0:héllo', '1:other', '0:', '0:bye']);
  });

  it('keeps only the last lines, and does not lose the end of one that was dropped', () => {
    const log = logOf([chunk('slow', 1), chunk('x\n'.repeat(logBounds.linesMax + 9))], [chunk(' done\n', 1)]);
    expect([log.lines.length, log.dropped, log.lines.at(-1).text]).toEqual([logBounds.linesMax, 11, ' done']);
  });

  it('is complete only once the job has ended and all is read', () => {
    const completeness = [
      [true, 1],
      [false, undefined],
      [false, 1],
    ].map(([more, endedAt]) => {
      const log = new JobLog();
      log.add({ chunks: [], next: 0, more, job: { endedAt } });
      return log.complete;
    });
    expect(completeness).toEqual([false, false, true]);
  });

  it('shows what a terminal would leave', () => {
    expect(asShown('10%\r\x1b[1;32m100%\x1b[0m\r')).toBe('100%');
  });
});
