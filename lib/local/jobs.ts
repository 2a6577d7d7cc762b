// The local counterpart of the Jobs construct.
import { existsSync, writeFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { join, resolve } from 'node:path';
import type { Trust } from '../jobs/api/caller.ts';
import { hostHeader, userHeader } from '../jobs/api-client.ts';
import { defaultSilenceSeconds } from '../jobs/controller/settings.ts';
import { defaultQueues } from '../jobs/default-queues.ts';
import { hostNamePattern } from '../jobs/names.ts';
import { optimiseLater } from '../jobs/optimise-later.ts';
import { bears, ensureSecret, viewToken } from '../jobs/secret.ts';
import { FolderBlobs } from '../jobs/store/folder-blobs.ts';
import { serveBlob } from './blob-server.ts';
import { callFunctionUrl } from './function-url.ts';
import { startOwnAgent } from './jobs-agent.ts';
import { account, queueNames, replyQueueName } from './names.ts';
import type { Platform } from './platform.ts';

export interface JobsOptions {
  readonly agent?: boolean;
  /** In seconds, as is `grace`. */
  readonly hostSilence?: number;
  readonly grace?: number;
}

export interface LocalJobs {
  fetch(request: Request): Promise<Response>;
  /** Holds a token that reads jobs and logs. */
  readonly dashboardUrl: string;
  stop(): Promise<void>;
}

const tableName = 'fairlead-jobs';
const blobsPath = '/blobs/';
const agentRoleId = 'AROALOCALAGENT';
const workQueueName = 'fairlead-jobs-work';
const workBatchSize = 100;
const healthPath = '/jobs/v1/health';
export const defaultGraceSeconds = 5;

export async function startJobs(setup: {
  platform: Platform;
  config?: string;
  options: JobsOptions;
}): Promise<LocalJobs> {
  const { platform, config, options } = setup;
  const { grace: graceSeconds = defaultGraceSeconds, hostSilence: silenceSeconds = defaultSilenceSeconds } = options;
  const secret = ensureSecret(platform.dataDir);
  const trust: Trust = { account, agents: [{ roleId: agentRoleId, kind: 'open' }], admins: [ownerArn()] };
  const blobFolder = { folder: resolve(platform.dataDir, 'jobs-blobs'), url: platform.url + blobsPath, secret };
  const blobs = new FolderBlobs(blobFolder);
  await blobs.deleteDrafts();
  platform.stream(blobsPath, (request, response) => serveBlob(blobs, request, response));
  const environment = {
    FAIRLEAD_JOBS_TABLE: tableName,
    FAIRLEAD_INFRA_QUEUE_URL: platform.queueUrl(queueNames.infra),
    FAIRLEAD_NODE_QUEUE_URL: platform.queueUrl(queueNames.node),
    FAIRLEAD_ALLOCATION_QUEUE_URL: platform.queueUrl(queueNames.allocation),
    FAIRLEAD_API_URL: platform.url,
    FAIRLEAD_JOBS_TRUST: JSON.stringify(trust),
    FAIRLEAD_JOBS_BLOB_FOLDER: JSON.stringify(blobFolder),
    FAIRLEAD_JOBS_SILENCE_SECONDS: String(silenceSeconds),
    FAIRLEAD_JOBS_GRACE_SECONDS: String(graceSeconds),
    FAIRLEAD_JOBS_QUEUES: config ?? defaultQueues,
    FAIRLEAD_JOBS_CHANNEL: platform.url,
    FAIRLEAD_JOBS_URL: platform.url,
    FAIRLEAD_JOBS_WORK_QUEUE_URL: platform.queueUrl(workQueueName),
  };
  const define = (name: string, concurrency: number) =>
    platform.defineFunction({ name, thread: 'jobs', environment, timeoutSeconds: 120, concurrency });
  // Every agent and every follower of a log holds one invocation while it waits.
  const api = define('jobs-api', 10_000);
  let isStopped = false;

  // Nothing is created, loaded or read until jobs are first used, so a stack that serves another RM does not notice.
  const usedMark = join(platform.dataDir, 'jobs.used');
  let activation: Promise<void> | undefined;
  const activate = (): Promise<void> => {
    activation ??= (async () => {
      writeFileSync(usedMark, '');
      const queues = [replyQueueName('jobs'), workQueueName].map((name) => platform.createQueue(name));
      await Promise.all([platform.createTable(tableName), ...queues]);
      const replies = define('jobs-replies', 3);
      await Promise.all([api.warm(), replies.warm()]);
      if (isStopped) return;
      optimiseLater();
      platform.consume(replyQueueName('jobs'), replies);
      platform.consume(workQueueName, define('jobs-work', 1), workBatchSize);
      platform.schedule(define('jobs-sweep', 1), Math.min(60_000, (silenceSeconds * 1000) / 10));
    })();
    return activation;
  };

  const answer = async (request: Request): Promise<Response> => {
    if (activation && new URL(request.url).pathname === healthPath) return callFunctionUrl(api, request);
    const authorization = request.headers.get('authorization');
    if (!bears(authorization, secret) && !(request.method === 'GET' && bears(authorization, viewToken(secret)))) {
      const message =
        'the job API needs the secret in the data directory; `fairlead dashboard` gives a link to view jobs';
      return Response.json({ message }, { status: 401 });
    }
    await activate();
    return callFunctionUrl(api, request, { iam: identityOf(request) });
  };

  if (config !== undefined || existsSync(usedMark)) await activate();
  if (config !== undefined) {
    const { applyQueues } = await import('./jobs-queues.ts');
    await applyQueues({ ...platform.environment, ...environment }, config);
  }
  const agent = options.agent ? await startOwnAgent(platform.dataDir, secret, answer) : undefined;
  return {
    fetch: answer,
    dashboardUrl: `${platform.url}/#token=${viewToken(secret)}`,
    async stop() {
      await agent?.stop();
      isStopped = true;
    },
  };
}

/** Whoever has the secret owns the directory, and may act as its administrator, any user or any host. */
function identityOf(request: Request): { userArn: string; userId: string } {
  const host = request.headers.get(hostHeader) ?? '';
  const user = request.headers.get(userHeader);
  return hostNamePattern.test(host)
    ? { userArn: `arn:aws:sts::${account}:assumed-role/agent/${host}`, userId: `${agentRoleId}:${host}` }
    : { userArn: user ? userArn(user) : ownerArn(), userId: 'AIDALOCALUSER' };
}

const userArn = (name: string): string => `arn:aws:iam::${account}:user/${name}`;
const ownerArn = (): string => userArn(accountName());

function accountName(): string {
  try {
    return userInfo().username;
  } catch {
    // A container may run under an id that has no name.
    return `uid${process.getuid?.()}`;
  }
}
