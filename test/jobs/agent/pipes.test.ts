import { once } from 'node:events';
import { closeSync, fstatSync, readdirSync, rmSync, statSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { expect, it } from 'vitest';
import type { Identity } from '../../../lib/jobs/agent/accounts.ts';
import { Pipes } from '../../../lib/jobs/agent/output/pipes.ts';
import { Workspace } from '../../../lib/jobs/agent/workspace.ts';
import { tempDir } from '../../support/temp.ts';

function openPipes() {
  const workspace = new Workspace(join(tempDir(), 'run'));
  const pipes = new Pipes(workspace);
  async function pass(message: string, owner?: Identity) {
    const { reader, writer } = await pipes.open(owner);
    const { ino } = fstatSync(writer);
    writeSync(writer, message);
    closeSync(writer);
    const [read] = await Promise.all([text(reader), once(reader, 'close')]);
    expect(read).toBe(message);
    return ino;
  }
  return { workspace, pipes, pass };
}

it('uses a pipe again only for the same owner, and lets nobody else reach it by name', async () => {
  const { workspace, pass } = openPipes();
  const owner = { name: 'ann', uid: process.getuid(), gid: process.getgid(), groups: [] };
  const first = await pass('one', owner);
  expect(await pass('two')).not.toBe(first);
  expect(await pass('three', owner)).toBe(first);
  const modes = readdirSync(workspace.directory).map((name) => statSync(join(workspace.directory, name)).mode);
  expect(modes).toEqual([0o40700]);
});

it('does not use a pipe again that a process still holds', async () => {
  const { pipes, pass } = openPipes();
  const { reader, writer } = await pipes.open(undefined);
  writeSync(writer, 'unread');
  await once(reader.destroy(), 'close');
  expect(await pass('next')).not.toBe(fstatSync(writer).ino);
  closeSync(writer);
});

it('leaves no more behind as it uses pipes up', async () => {
  const { workspace, pipes } = openPipes();
  for (let count = 0; count < 130; count++) {
    const { reader, writer } = await pipes.openInput(undefined);
    writer.destroy();
    closeSync(reader);
  }
  expect(readdirSync(workspace.directory)).toHaveLength(1);
});

it('makes new pipes when a cleaner has deleted them', async () => {
  const { workspace, pass } = openPipes();
  await pass('before');
  rmSync(workspace.directory, { recursive: true });
  await pass('after');
});
