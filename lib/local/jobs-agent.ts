import { existsSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '../client/errors.ts';
import type { ApiFetch } from '../client/rest.ts';
import { runAgent } from '../jobs/agent/agent.ts';
import { defaultHostName, describeMachine } from '../jobs/agent/machine.ts';
import { callJobs, hostHeader } from '../jobs/api-client.ts';
import { remark } from '../jobs/cli/connect.ts';

/** The agent of `dev --agent`, which calls the job API within the process. */
export async function startOwnAgent(
  dataDir: string,
  secret: string,
  answer: (request: Request) => Promise<Response>,
  graceMs: number,
): Promise<{ stop(): Promise<void> }> {
  const fetch: ApiFetch = (path, request) => {
    const headers = { ...request?.headers, authorization: `Bearer ${secret}` };
    return answer(new Request(`http://127.0.0.1${path}`, { ...request, headers }));
  };
  const name = defaultHostName();
  const machine = await describeMachine({}, {}, remark);
  const sessionFile = join(dataDir, 'jobs.session');
  const stopping = new AbortController();

  const serve = async (): Promise<void> => {
    if (existsSync(sessionFile)) {
      // The last dev was killed with its agent. Once the guard has ended its tasks there is no need to sit out the silence.
      await sleep(graceMs);
      const body = { session: readFileSync(sessionFile, 'utf8') };
      await callJobs(fetch, '/agent/leave', { body, headers: { [hostHeader]: name } }).catch(() => {});
    }
    await runAgent({
      fetch,
      name,
      address: '127.0.0.1',
      machine,
      stopping: stopping.signal,
      log: remark,
      onJoining: (session) => writeFileSync(sessionFile, session, { mode: 0o600 }),
    });
    rmSync(sessionFile, { force: true });
  };
  const serving = serve().catch((error) => remark(`this machine is no longer a host: ${describeError(error)}`));
  return {
    stop() {
      stopping.abort();
      return serving;
    },
  };
}
