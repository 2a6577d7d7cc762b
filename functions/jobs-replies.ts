import { setTimeout as sleep } from 'node:timers/promises';
import type { SQSEvent } from 'aws-lambda';
import { parseReplyMessage } from '../lib/client/index.ts';
import type { Environment } from '../lib/environment.ts';
import { takeReplies } from '../lib/jobs/controller/replies.ts';
import { openController } from '../lib/jobs/open-controller.ts';

type Handler = (event: SQSEvent) => Promise<void>;

const retryPausesMs = [100, 1000, 3000];

/** Reads the reply queue of the cluster `jobs`. A failure fails the whole batch, which keeps its order. */
export function createHandler(environment: Environment): Handler {
  const controller = openController(environment);
  return async ({ Records }) => {
    const messages = Records.flatMap(({ body, messageId }) => {
      try {
        return [parseReplyMessage(body)];
      } catch (error) {
        controller.warn(`dropped message ${messageId}, which is not a reply`, error);
        return [];
      }
    });
    // A batch that fails holds up its stream for the whole visibility timeout, so a passing fault is ridden out here.
    for (const pauseMs of retryPausesMs) {
      try {
        return await takeReplies(controller, messages);
      } catch (error) {
        controller.warn('could not take a batch of replies; trying again', error);
        await sleep(pauseMs);
      }
    }
    await takeReplies(controller, messages);
  };
}

export const handler: Handler = (event) => createHandler(process.env)(event);
