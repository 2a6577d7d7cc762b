import {
  ChangeMessageVisibilityBatchCommand,
  DeleteMessageCommand,
  GetQueueAttributesCommand,
  type Message,
  ReceiveMessageCommand,
} from '@aws-sdk/client-sqs';
import { describeError } from '../client/errors.ts';
import { counted } from '../counted.ts';
import { limits } from '../protocol/limits.ts';
import { Refusal } from './errors.ts';
import { showProgress } from './progress.ts';
import type { Target } from './target.ts';

export interface DeadLetter {
  /** Its message id in the dead-letter queue. */
  readonly id: string;
  readonly time: string;
  readonly rmID?: string;
  readonly lane?: string;
  readonly reason: string;
  readonly epoch?: number;
  /** Its sender was not allowed to speak for its rmID. */
  readonly untrusted: boolean;
  readonly body: string;
}

const holdSeconds = 300;

/** SQS cannot be browsed, only received from: this hides the letters that it reads until `putBack`. */
export class DeadLetterQueue {
  readonly #target: Target;
  readonly #receipts = new Map<string, string | undefined>();

  constructor(target: Target) {
    this.#target = target;
  }

  /** SQS's estimate, with those that a reader holds. */
  async count(): Promise<number> {
    const { sqs, deadLetterQueueUrl: QueueUrl } = this.#target;
    const AttributeNames = ['ApproximateNumberOfMessages', 'ApproximateNumberOfMessagesNotVisible'] as const;
    const command = new GetQueueAttributesCommand({ QueueUrl, AttributeNames: [...AttributeNames] });
    const { Attributes } = await sqs.send(command).catch(refuse);
    return AttributeNames.reduce((sum, name) => sum + Number(Attributes?.[name] ?? 0), 0);
  }

  /** The letters that SQS will hand out now, oldest first. */
  async take(): Promise<DeadLetter[]> {
    const { sqs, deadLetterQueueUrl: QueueUrl } = this.#target;
    const letters: DeadLetter[] = [];
    while (letters.length < limits.deadLettersPerCommand) {
      const command = new ReceiveMessageCommand({
        QueueUrl,
        MaxNumberOfMessages: 10,
        // Without a wait SQS asks only some of its servers, and an empty answer would prove nothing.
        WaitTimeSeconds: 1,
        VisibilityTimeout: holdSeconds,
        MessageAttributeNames: ['All'],
        MessageSystemAttributeNames: ['All'],
      });
      const { Messages = [] } = await sqs.send(command).catch(refuse);
      if (Messages.length === 0) break;
      for (const message of Messages) this.#receipts.set(message.MessageId ?? '', message.ReceiptHandle);
      letters.push(...Messages.map(letterOf));
      showProgress(`read ${counted(letters.length, 'dead letter')}`);
    }
    showProgress('');
    return letters.sort((a, b) => Date.parse(a.time) - Date.parse(b.time));
  }

  async delete({ id }: DeadLetter): Promise<void> {
    const { sqs, deadLetterQueueUrl: QueueUrl } = this.#target;
    await sqs.send(new DeleteMessageCommand({ QueueUrl, ReceiptHandle: this.#receipts.get(id) })).catch(refuse);
    this.#receipts.delete(id);
  }

  /** Any that this fails for come back by themselves when their hold ends. */
  async putBack(): Promise<void> {
    const { sqs, deadLetterQueueUrl: QueueUrl } = this.#target;
    const entries = [...this.#receipts.values()].map((ReceiptHandle, index) => ({
      Id: String(index),
      ReceiptHandle,
      VisibilityTimeout: 0,
    }));
    this.#receipts.clear();
    while (entries.length > 0) {
      const command = new ChangeMessageVisibilityBatchCommand({ QueueUrl, Entries: entries.splice(0, 10) });
      await sqs.send(command).catch(refuse);
    }
  }
}

function letterOf({ MessageId = '', Body = '', Attributes, MessageAttributes }: Message): DeadLetter {
  const attribute = (name: string): string | undefined => MessageAttributes?.[name]?.StringValue;
  return {
    id: MessageId,
    time: new Date(Number(Attributes?.SentTimestamp ?? 0)).toISOString(),
    rmID: attribute('rmID') ?? Attributes?.MessageGroupId,
    lane: attribute('lane'),
    reason: attribute('reason') ?? 'not recorded: the body left no room for it, or SQS moved the letter by itself',
    epoch: Number(attribute('epoch')) || undefined,
    // No handler has vouched for a letter that has no attributes.
    untrusted: attribute('untrusted') === 'true' || attribute('reason') === undefined,
    body: Body,
  };
}

function refuse(cause: unknown): never {
  throw new Refusal(`cannot use the dead-letter queue: ${describeError(cause)}`, { cause });
}
