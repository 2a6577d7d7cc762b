import { AwsError } from '../aws-error.ts';
import { isReplyQueueName, queueArn } from '../names.ts';
import { type QueueHost, SqsQueue } from './queue.ts';
import { type Settings, settingsSchema } from './settings.ts';
import { Store } from './store.ts';

const sweepMs = 60_000;

/** All the SQS queues kept in one directory. */
export class Broker implements QueueHost {
  readonly store: Store;
  readonly #queues = new Map<string, SqsQueue>();
  readonly #provided = new Set<string>();
  readonly #sweeper = setInterval(() => {
    for (const queue of this.#queues.values()) queue.expire();
  }, sweepMs).unref();
  #sequence = 0;

  private constructor(store: Store) {
    this.store = store;
  }

  static async open(directory: string): Promise<Broker> {
    const broker = new Broker(await Store.open(directory));
    const [sequence = '0'] = await broker.store.read(['sequence']);
    broker.#sequence = Number(sequence);
    for (const { name, settings } of await broker.store.list<{ name: string; settings: Settings }>('queue/')) {
      const queue = new SqsQueue(broker, name, settings);
      await queue.load();
      broker.#queues.set(name, queue);
    }
    return broker;
  }

  names(): string[] {
    return [...this.#queues.keys()].sort();
  }

  has(name: string): boolean {
    return this.#queues.has(name);
  }

  /** A reply queue comes into being when it is first named, since any RM may turn up locally. */
  get(name: string): SqsQueue {
    const queue = this.#queues.get(name);
    if (queue) return queue;
    if (isReplyQueueName(name)) return this.provide(name);
    throw new AwsError('QueueDoesNotExist', `The queue ${name} does not exist`);
  }

  /** Makes sure of a queue that the stack itself depends on, and that clients therefore cannot delete. */
  provide(name: string, overrides: Partial<Settings> = {}): SqsQueue {
    const fifo = name.endsWith('.fifo') && {
      FifoQueue: true,
      DeduplicationScope: 'messageGroup',
      FifoThroughputLimit: 'perMessageGroupId',
    };
    if (!isReplyQueueName(name)) this.#provided.add(name);
    return this.configure(name, settingsSchema.parse({ ...fifo, ...overrides }));
  }

  /** An existing queue, which from now on the stack depends on. */
  provided(name: string): SqsQueue {
    this.#provided.add(name);
    return this.get(name);
  }

  /** Creates the queue if need be. */
  configure(name: string, settings: Settings): SqsQueue {
    if (settings.FifoQueue !== name.endsWith('.fifo')) {
      throw new AwsError('InvalidParameterValue', 'FifoQueue must be true exactly when the name ends in .fifo');
    }
    const target = settings.RedrivePolicy?.deadLetterTargetArn;
    if (target && (target === queueArn(name) || this.findByArn(target)?.settings.FifoQueue !== settings.FifoQueue)) {
      throw new AwsError('InvalidParameterValue', `RedrivePolicy: ${target} must be another queue of the same kind`);
    }
    const queue = this.#queues.get(name) ?? new SqsQueue(this, name, settings);
    queue.settings = settings;
    this.#queues.set(name, queue);
    this.store.put(`queue/${name}`, JSON.stringify({ name, settings }));
    return queue;
  }

  remove(name: string): void {
    if (this.#provided.has(name)) {
      throw new AwsError('UnsupportedOperation', `${name} is part of the local stack and cannot be deleted`);
    }
    this.get(name).erase();
    this.#queues.delete(name);
    this.store.delete(`queue/${name}`);
  }

  nextSequence(): number {
    this.store.put('sequence', String(++this.#sequence));
    return this.#sequence;
  }

  findByArn(arn: string): SqsQueue | undefined {
    const name = arn.slice(arn.lastIndexOf(':') + 1);
    return arn === queueArn(name) ? this.#queues.get(name) : undefined;
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeper);
    await this.store.close();
  }
}
