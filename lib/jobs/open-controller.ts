import { Logger } from '@aws-lambda-powertools/logger';
import { textOf } from '../client/answer-text.ts';
import { RestReader } from '../client/index.ts';
import { createApiFetch } from '../client/rest.ts';
import { clientOptions, type Environment, required } from '../environment.ts';
import { callJobs } from './api-client.ts';
import { connectToAws, timeouts } from './aws.ts';
import { rmID } from './controller/cluster.ts';
import { type Controller, createController } from './controller/controller.ts';
import { Notifier } from './controller/notifier.ts';
import { readTimings } from './controller/settings.ts';
import type { Blobs } from './store/blobs.ts';
import { FolderBlobs } from './store/folder-blobs.ts';
import { S3Blobs } from './store/s3-blobs.ts';
import { TaskRoles } from './task-roles.ts';

// Locally many instances of a function share a thread, as do all four functions, and they must then share one controller.
const opened = new Map<string, Controller>();

/** The controller that a function's environment describes. */
export function openController(environment: Environment): Controller {
  const key = JSON.stringify(environment);
  const controller = opened.get(key) ?? build(environment);
  opened.set(key, controller);
  return controller;
}

function build(environment: Environment): Controller {
  const { table, work, inboxes, sender, sqs } = connectToAws(environment);
  const apiUrl = required(environment, 'FAIRLEAD_API_URL');
  const logger = new Logger({ serviceName: 'fairlead-jobs' });
  return createController({
    table,
    blobs: openBlobs(environment),
    taskRoles: new TaskRoles(environment),
    agentQueues: JSON.parse(environment.FAIRLEAD_JOBS_AGENT_QUEUES ?? '{}'),
    sender,
    rest: new RestReader({ apiUrl, rmID, signAs: sqs }),
    notifier: new Notifier(environment.FAIRLEAD_JOBS_CHANNEL),
    isOnlyWriter: environment.FAIRLEAD_JOBS_CHANNEL !== undefined,
    work,
    inboxes,
    probe: () => callJobs(createApiFetch(required(environment, 'FAIRLEAD_JOBS_URL'), sqs), '/health'),
    async readConfiguration() {
      const read = async (accept: string) =>
        textOf(await createApiFetch(apiUrl, sqs)(`/rm/${rmID}/ws/v1/config`, { headers: { accept } }));
      return { text: await read('application/x-yaml'), extra: JSON.parse(await read('application/json')).Extra ?? {} };
    },
    timings: readTimings(environment),
    config: environment.FAIRLEAD_JOBS_QUEUES,
    now: Date.now,
    warn: (message, error) => logger.warn(message, { error }),
  });
}

function openBlobs(environment: Environment): Blobs {
  const folder = environment.FAIRLEAD_JOBS_BLOB_FOLDER;
  if (folder) return new FolderBlobs(JSON.parse(folder));
  return new S3Blobs(clientOptions(environment, 'S3', timeouts), required(environment, 'FAIRLEAD_JOBS_BUCKET'));
}
