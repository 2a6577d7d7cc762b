import { brotliCompressSync } from 'node:zlib';
import { describe, expect, it, onTestFinished, vi } from 'vitest';
import { Documents } from '../../../lib/jobs/store/documents.ts';
import { KeptDocuments, keptMs } from '../../../lib/jobs/store/kept-documents.ts';
import { unpack } from '../../../lib/jobs/store/table.ts';
import { eventually } from '../../support/eventually.ts';
import { createWorld } from '../world.ts';

const key = { pk: 'test', sk: 'document' };

it.each([Documents, KeptDocuments])('keeps every one of several changes that race, in $name', async (Store) => {
  const { table } = (await createWorld()).controller;
  const documents = new Store<Record<string, true>, string>(table, async () => {});
  await documents.create(key, {}, 'created');
  const names = [...'abcdefgh'];
  await Promise.all(names.map((name) => documents.change(key, (doc) => void Object.assign(doc, { [name]: true }))));
  expect(Object.keys((await documents.read(key))?.doc ?? {}).sort()).toEqual(names);
});

it('leaves a failed effect to the next caller, under the same stamp and ahead of later ones', async () => {
  const { table } = (await createWorld()).controller;
  const tries: string[][] = [];
  const open = () =>
    new Documents<object, string>(table, async (_, effect, stamp) => {
      if (tries.push([effect, stamp]) === 1) throw new Error('down');
    });
  await expect(open().create(key, {}, 'first')).rejects.toThrow('down');
  await open().change(key, () => 'second');
  await open().change(key, () => undefined);
  expect(tries).toEqual([tries[0], tries[0], ['second', expect.not.stringMatching(tries[0][1])]]);
});

describe('documents that their only writer keeps', () => {
  async function open() {
    const { controller, calls, faults } = await createWorld({ inMemory: true });
    const performed: string[] = [];
    const documents = new KeptDocuments<{ count: number }, string>(controller.table, async (_, effect) => {
      performed.push(effect);
    });
    await documents.create(key, { count: 0 }, 'created');
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] });
    onTestFinished(() => void vi.useRealTimers());
    const count = () => documents.change(key, (doc) => `counted ${++doc.count}`);
    const stored = () => new Documents(controller.table, async () => {}).read(key);
    calls.length = 0;
    return { documents, calls, faults, performed, count, stored };
  }

  it('cost one write for each change, and owe nothing once they are at rest', async () => {
    const { calls, performed, count, stored } = await open();
    for (let times = 0; times < 3; times++) await count();
    expect(calls).toEqual(['GetItemCommand', ...Array(3).fill('UpdateItemCommand')]);
    expect(performed).toEqual(['created', 'counted 1', 'counted 2', 'counted 3']);
    expect(await stored()).toMatchObject({ doc: { count: 3 }, owed: [{ effect: 'counted 3' }] });
    vi.advanceTimersByTime(keptMs);
    vi.useRealTimers();
    await eventually(async () => expect((await stored())?.owed).toEqual([]));
  });

  it('are read again after a write whose answer was lost, and after they are deleted', async () => {
    const { documents, faults, count } = await open();
    await count();
    const failures = [false, true];
    faults.fails = () => failures.shift() ?? false;
    await expect(count()).rejects.toThrow('after UpdateItemCommand');
    expect((await documents.read(key))?.doc).toEqual({ count: 2 });
    await count();
    await documents.delete({ key });
    expect(await documents.read(key)).toBeUndefined();
  });
});

it('refuses a newer format by name', () => {
  expect(() => unpack(brotliCompressSync('{"format":3}'))).toThrow('holds format 3, and this version reads 2');
});
