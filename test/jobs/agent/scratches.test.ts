import { chmodSync, existsSync, readdirSync, rmdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { Scratches } from '../../../lib/jobs/agent/scratches.ts';
import { sparesMax } from '../../../lib/jobs/agent/spares.ts';
import { type Scratch, Workspace } from '../../../lib/jobs/agent/workspace.ts';
import { eventually } from '../../support/eventually.ts';
import { tempDir } from '../../support/temp.ts';

function open() {
  const workspace = new Workspace(join(tempDir(), 'run'));
  return { workspace, scratches: new Scratches(workspace) };
}

it.runIf(process.platform === 'linux')(
  'gives directories that were not touched to the next task, under a new path',
  () => {
    const { workspace, scratches } = open();
    const first = scratches.take(undefined);
    expect([scratches.takeBack(first), existsSync(first.root)]).toEqual([true, false]);
    const second = scratches.take(undefined);
    expect(readdirSync(workspace.directory).map((name) => join(workspace.directory, name))).toEqual([second.root]);
    expect(scratches.take(undefined).root).not.toBe(second.root);
  },
);

it.runIf(process.getuid() === 0)("gives them to no other user's task", () => {
  const { workspace, scratches } = open();
  scratches.takeBack(scratches.take({ name: 'batch', uid: 5000, gid: 1, groups: [] }));
  scratches.take({ name: 'batch', uid: 5000, gid: 2, groups: [] });
  expect(readdirSync(workspace.directory)).toHaveLength(2);
});

it.each<[string, (scratch: Scratch) => void]>([
  ['a result', ({ work }) => writeFileSync(join(work, 'result'), '')],
  ['a temporary file', ({ tmp }) => writeFileSync(join(tmp, 'file'), '')],
  ["a container's variables", ({ root }) => writeFileSync(join(root, 'env'), '')],
  ['another mode', ({ tmp }) => chmodSync(tmp, 0o500)],
  ['another mode on their parent', ({ root }) => chmodSync(root, 0o755)],
  ['no working directory', ({ work }) => rmdirSync(work)],
])('leaves them where they are if the task left %s', (_, change) => {
  const { scratches } = open();
  const scratch = scratches.take(undefined);
  change(scratch);
  expect([scratches.takeBack(scratch), existsSync(scratch.root)]).toEqual([false, true]);
});

it.runIf(process.platform === 'linux')('gives no task what was written there after the last had ended', async () => {
  const { workspace, scratches } = open();
  scratches.takeBack(scratches.take(undefined));
  const spare = join(workspace.directory, readdirSync(workspace.directory)[0]);
  writeFileSync(join(spare, 'work', 'late'), '');
  expect(readdirSync(scratches.take(undefined).work)).toEqual([]);
  await eventually(() => expect(existsSync(spare)).toBe(false));
});

it.runIf(process.platform === 'linux')('keeps only so many', async () => {
  const { workspace, scratches } = open();
  const taken = Array.from({ length: sparesMax + 2 }, () => scratches.take(undefined));
  for (const scratch of taken) scratches.takeBack(scratch);
  await eventually(() => expect(readdirSync(workspace.directory)).toHaveLength(sparesMax));
});

it('makes new ones when a cleaner has deleted them', () => {
  const { workspace, scratches } = open();
  scratches.takeBack(scratches.take(undefined));
  rmSync(workspace.directory, { recursive: true });
  expect(readdirSync(scratches.take(undefined).root)).toEqual(['tmp', 'work']);
});
