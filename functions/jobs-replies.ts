import type { SQSEvent } from 'aws-lambda';
import { parseReplyMessage } from '../lib/client/index.ts';
import { takeReplies } from '../lib/jobs/controller/replies.ts';
import type { Environment } from '../lib/jobs/controller/settings.ts';
import { openController } from '../lib/jobs/open-controller.ts';

type Handler = (event: SQSEvent) => Promise<void>;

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
    await takeReplies(controller, messages);
  };
}

export const handler: Handler = (event) => createHandler(process.env)(event);
