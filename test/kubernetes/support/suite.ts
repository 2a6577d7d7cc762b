import { afterEach, beforeAll, expect } from 'vitest';
import { eventually } from '../../support/eventually.ts';
import { type Adapter, type Cluster, startCluster } from './cluster.ts';

/** One cluster for the file's tests, emptied after each. The object is filled in before the first of them. */
export function useCluster({ manifestArgs = [] as string[], adapterArgs = [] as string[], controllers = false } = {}) {
  const shared = {} as { cluster: Cluster; admin: Cluster['admin']; adapter: Adapter; excuseRefusals(): void };
  const log = () => shared.cluster.adapters.map((adapter) => adapter.stdout() + adapter.stderr()).join('');
  const refusals = () => log().match(/\S+ is forbidden: User.*/g) ?? [];
  let excused = 0;
  shared.excuseRefusals = () => {
    excused = refusals().length;
  };
  beforeAll(async () => {
    shared.cluster = await startCluster({ manifestArgs });
    shared.admin = shared.cluster.admin;
    if (controllers) shared.cluster.plane.startControllers();
    shared.adapter = await shared.cluster.startAdapter(...adapterArgs);
  });
  afterEach(async ({ task }) => {
    if (task.result?.state === 'fail') console.log(log().slice(-4000));
    await shared.cluster.clear();
    expect(refusals().slice(excused)).toEqual([]);
  });
  return shared;
}

/** `expect(await read())`, tried again until it holds. */
export const soon = <Value>(read: () => Promise<Value>, check: (value: Value) => void) =>
  eventually(async () => check(await read()), { intervalMs: 200 });
