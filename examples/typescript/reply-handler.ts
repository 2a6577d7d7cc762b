// A serverless resource manager's reader: a Lambda function with the reply queue as its event source.
import type { SQSEvent } from 'aws-lambda';
import type { Reply, ReplyPosition, RequestSender } from 'fairlead/client';
import { acceptReply, initialPosition, parseReplyMessage } from 'fairlead/client';

export interface Ledger {
  load(): Promise<ReplyPosition | undefined>;
  /** Stores the position and the replies' effects together, and throws unless the stored one is still `from`. */
  commit(from: ReplyPosition | undefined, to: ReplyPosition, replies: Reply[]): Promise<void>;
}

export function createHandler(rmID: string, sender: RequestSender, ledger: Ledger): (event: SQSEvent) => Promise<void> {
  return async ({ Records }) => {
    for (const { body, messageId } of Records) {
      const stored = await ledger.load();
      const { position, messages, resync } = acceptReply(stored ?? initialPosition, parseReplyMessage(body));
      // Before the commit, and with ids that a redelivery repeats, so that a crash neither loses nor doubles them.
      if (resync === 'incarnation') {
        await sender.send({
          type: 'RegisterResourceManagerRequest',
          id: `join-${messageId}`,
          body: { rmID, ifAbsent: true },
        });
      }
      if (resync) await sender.send({ type: 'ResyncRequest', id: `resync-${messageId}`, body: { rmID } });
      await ledger.commit(
        stored,
        position,
        messages.flatMap(({ replies }) => replies),
      );
    }
  };
}
