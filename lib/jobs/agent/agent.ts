import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '../../client/errors.ts';
import type { ApiFetch } from '../../client/rest.ts';
import { callJobs, hostHeader, isPassing, retryPauseMs, statusOf } from '../api-client.ts';
import { JobApiError } from '../errors.ts';
import type { JoinAnswer, JoinRequest } from '../requests.ts';
import { Guard } from './guard.ts';
import type { Machine } from './machine.ts';
import { type AgentCall, Stay } from './stay.ts';
import type { Site } from './task-process.ts';
import { type Account, Workplace } from './workplace.ts';

export interface AgentOptions {
  readonly fetch: ApiFetch;
  readonly name: string;
  readonly address: string;
  readonly machine: Machine;
  /** Whom tasks run as, if not the agent's own user. */
  readonly account?: Account;
  /** Stops the tasks, hands them back and leaves. */
  readonly stopping: AbortSignal;
  log(text: string): void;
  onJoining?(session: string): void;
  onJoined?(name: string): void;
}

/** Serves as a host until stopped, and joins again whenever it finds that it was removed. */
export async function runAgent(options: AgentOptions): Promise<void> {
  const { fetch, name, machine, account, log } = options;
  const call: AgentCall = (route, body, timeoutMs) =>
    callJobs(fetch, `/agent/${route}`, { body, timeoutMs, headers: { [hostHeader]: name } });
  const workplace = new Workplace(account);
  const mark = randomUUID();
  const guard = await Guard.start(mark, workplace.directory);
  const site: Site = { workplace, guard, mark, account };
  const unguarded = new AbortController();
  void guard.exited.then(() => unguarded.abort());
  const stopping = AbortSignal.any([options.stopping, unguarded.signal]);
  try {
    while (!stopping.aborted) {
      const session = randomUUID();
      options.onJoining?.(session);
      const { resources, labels } = machine;
      const joined = await join(call, { session, address: options.address, resources, labels }, stopping, log);
      if (!joined) break;
      options.onJoined?.(joined.name);
      const failure = await new Stay({ call, session, site, machine, log }, joined, joined.askedAt).run(stopping);
      if (failure && statusOf(failure) !== 410) throw failure;
      if (failure) log(`${describeError(failure)}; joining again`);
    }
    if (unguarded.signal.aborted) throw new JobApiError(500, "the agent's guard process ended, so the agent has left");
  } finally {
    await guard.stop();
    await workplace.remove(workplace.directory);
  }
}

async function join(
  call: AgentCall,
  request: JoinRequest,
  stopping: AbortSignal,
  log: (text: string) => void,
): Promise<(JoinAnswer & { readonly askedAt: number }) | undefined> {
  let lastComplaint = '';
  for (let failures = 0; !stopping.aborted; failures += 1) {
    const askedAt = performance.now();
    try {
      return { ...(await call<JoinAnswer>('join', request)), askedAt };
    } catch (error) {
      if (!isPassing(error) && statusOf(error) !== 409 && statusOf(error) !== 410) throw error;
      if (describeError(error) !== lastComplaint) log(`${describeError(error)}; trying again`);
      lastComplaint = describeError(error);
      await sleep(retryPauseMs(failures));
    }
  }
  return undefined;
}
