// A second process that ends the tasks when the agent cannot: it has been killed, or is frozen past its lease.
import { type ChildProcessByStdio, spawn } from 'node:child_process';
import { once } from 'node:events';
import { rmSync } from 'node:fs';
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { endGroup, findProcesses, signal } from './process-group.ts';

/** In every task's environment. It finds processes that left their group, or were started just as the agent died. */
export const markVariable = 'FAIRLEAD_AGENT';

type Order =
  | { readonly type: 'begin'; readonly mark: string; readonly directory: string }
  | { readonly type: 'add' | 'drop'; readonly group: number }
  | { readonly type: 'lease'; readonly leftMs: number; readonly graceMs: number };

/** The agent's side. */
export class Guard {
  readonly exited: Promise<unknown>;
  readonly #child: ChildProcessByStdio<Writable, Readable, null>;

  private constructor(child: ChildProcessByStdio<Writable, Readable, null>) {
    this.#child = child;
    this.exited = once(child, 'exit');
    child.stdin.on('error', () => {});
  }

  static async start(mark: string, directory: string): Promise<Guard> {
    // In a session of its own, so that what kills the agent's group or terminal spares it.
    const command = [...process.execArgv, ...process.argv.slice(1, 2), 'agent', '--guard'];
    const guard = new Guard(spawn(process.execPath, command, { detached: true, stdio: ['pipe', 'pipe', 'inherit'] }));
    guard.tell({ type: 'begin', mark, directory });
    await Promise.race([once(guard.#child.stdout, 'data'), guard.exited]);
    return guard;
  }

  tell(order: Order): void {
    this.#child.stdin.write(`${JSON.stringify(order)}\n`);
  }

  async stop(): Promise<void> {
    this.#child.stdin.end();
    await this.exited;
  }
}

/** The guard's side. Its input ends when the agent does, however that happens. */
export async function standGuard(): Promise<void> {
  for (const name of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(name, () => {});
  const groups = new Set<number>();
  let begun: (Order & { type: 'begin' }) | undefined;
  let graceMs = 0;
  let fence: NodeJS.Timeout | undefined;
  const marked = (): number[] =>
    begun ? findProcesses('environ', (text) => text.split('\0').includes(`${markVariable}=${begun?.mark}`)) : [];
  const killAll = (): void => {
    for (const id of [...[...groups].map((group) => -group), ...marked()]) signal(id, 'SIGKILL');
  };

  for await (const line of createInterface({ input: process.stdin })) {
    const order: Order = JSON.parse(line);
    if (order.type === 'begin') {
      begun = order;
      process.stdout.write('ready\n');
    } else if (order.type === 'lease') {
      graceMs = order.graceMs;
      clearTimeout(fence);
      fence = setTimeout(killAll, order.leftMs + graceMs).unref();
    } else if (order.type === 'add') groups.add(order.group);
    else groups.delete(order.group);
  }

  await Promise.all([...groups].map((group) => endGroup(group, graceMs).then(() => groups.delete(group))));
  // Twice, for a process that forked while the first search was under way.
  killAll();
  killAll();
  if (begun) rmSync(begun.directory, { recursive: true, force: true, maxRetries: 3 });
}
