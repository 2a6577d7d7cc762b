// SQS event sources, Lambda and the schedule on a virtual clock, running the handlers that are deployed.
import { createHandler as allocation } from '../../functions/allocation.ts';
import { createHandler as api } from '../../functions/api.ts';
import { createHandler as cycle } from '../../functions/cycle.ts';
import { createHandler as deploy } from '../../functions/deploy.ts';
import { createHandler as infra } from '../../functions/infra.ts';
import { createHandler as node } from '../../functions/node.ts';
import type { Lane } from '../../lib/protocol/values.ts';
import { defaultTuning, type Tuning } from '../../lib/service/tuning.ts';
import type { BusEvent, OutgoingMessage } from '../../lib/store/ports.ts';
import { MemoryBus, MemorySqs, MemoryTable } from '../store/memory-ports.ts';
import { faultyPorts } from './faulty-ports.ts';
import { Random } from './random.ts';
import { Timeline } from './timeline.ts';
import { Weather } from './weather.ts';

const functions = { infra, node, allocation, cycle, api, deploy };
type FunctionName = keyof typeof functions;

export const urls = { wake: 'wake', deadLetters: 'dead-letters.fifo', infra: 'infra.fifo', replies: 'replies.fifo' };
const visibilityMs = 20_000;

export interface Instance {
  skewMs: number;
  lagMs: number;
  dead: boolean;
  // biome-ignore lint/suspicious/noExplicitAny: each function has its own kind of event
  handler?: (event: any, context: any) => Promise<any>;
  onDeath?: () => void;
}

export interface LaneMessage {
  messageId: string;
  group: string;
  body: string;
  senderId: string;
  sentAt: number;
  receives: number;
}

export interface CloudOptions {
  seed?: number;
  tuning?: Partial<Tuning>;
  environment?: Record<string, string | undefined>;
  table?: MemoryTable;
}

export class Cloud {
  readonly timeline = new Timeline();
  readonly random: Random;
  readonly weather: Weather;
  readonly table: MemoryTable;
  readonly sqs = new MemorySqs(
    () => this.timeline.now,
    (url, message) => this.#route(url, message),
  );
  readonly bus = new MemoryBus((event) => this.onEvent(event));
  readonly environment: Record<string, string | undefined>;
  readonly deadLetters: OutgoingMessage[] = [];
  readonly calls: string[] = [];
  readonly problems: string[] = [];
  readonly logs: { message: string; error?: unknown }[] = [];
  readonly metrics: { rmID?: string; values: Record<string, number> }[] = [];
  readonly downUntil = new Map<string, number>();
  cycleOn = true;
  /** Whose code is executing. */
  running: Instance | undefined;
  onReply = (_body: string, _queueUrl: string) => {};
  onEvent = (_event: BusEvent) => {};
  /** Sees every send, even one that SQS then drops as a repeat. */
  onSend = (_queueUrl: string, _message: OutgoingMessage) => {};

  readonly #tuning: Tuning;
  readonly #warm = new Map<FunctionName, Instance[]>();
  readonly #instances: Instance[] = [];
  readonly #lanes = new Map<Lane, { waiting: LaneMessage[]; locked: boolean }>();
  #underWay = 0;
  #ids = 0;

  constructor({ seed = 0, tuning, environment, table = new MemoryTable() }: CloudOptions = {}) {
    this.random = new Random(seed);
    this.weather = new Weather(this.random);
    this.table = table;
    this.#tuning = { ...defaultTuning, ...tuning };
    this.environment = {
      FAIRLEAD_TABLE: 'table',
      FAIRLEAD_BUS: 'bus',
      FAIRLEAD_WAKE_QUEUE_URL: urls.wake,
      FAIRLEAD_DEAD_LETTER_QUEUE_URL: urls.deadLetters,
      FAIRLEAD_INFRA_QUEUE_URL: urls.infra,
      FAIRLEAD_OPEN_REPLY_QUEUE_URL: urls.replies,
      ...environment,
    };
  }

  /** Nothing runs or waits to run, apart from delayed wakes and the schedule. */
  get quiet() {
    return this.#underWay === 0 && [...this.#lanes.values()].every(({ waiting }) => waiting.length === 0);
  }

  newId() {
    return `${this.timeline.now.toString(36)}-${++this.#ids}`;
  }

  isDown(name: string) {
    return (this.downUntil.get(name) ?? 0) > this.timeline.now;
  }

  kill(instance: Instance) {
    instance.dead = true;
    instance.onDeath?.();
  }

  /** Ends every instance, running or not. */
  killAll() {
    for (const instance of this.#instances.splice(0)) this.kill(instance);
    this.#warm.clear();
  }

  /** Gives every instance the right time and its full speed. */
  cure() {
    for (const instance of this.#instances) Object.assign(instance, { skewMs: 0, lagMs: 0 });
  }

  post(lane: Lane, group: string, body: string, senderId = 'AROASENDER:session') {
    const message = { messageId: `m-${this.newId()}`, group, body, senderId, sentAt: this.timeline.now, receives: 0 };
    const queue = this.#lanes.get(lane) ?? { waiting: [], locked: false };
    this.#lanes.set(lane, queue);
    queue.waiting.push(message);
    this.#poll(lane);
    return message;
  }

  /** Fires somewhere in every minute from now on, and now and then twice. */
  startSchedule() {
    const fire = () => this.cycleOn && this.invoke('cycle', {});
    this.timeline.after(this.random.between(0, 59_999), () => {
      fire();
      if (this.weather.strikes('duplicateDelivery')) fire();
    });
    this.timeline.after(60_000, () => this.startSchedule());
  }

  /** Settles with the handler's result, with its error, or with neither if the instance dies. */
  invoke(name: FunctionName, event: unknown) {
    const pool = this.#warm.get(name) ?? [];
    this.#warm.set(name, pool);
    const warm = this.weather.strikes('coldStart') ? undefined : pool.pop();
    const instance = warm && !warm.dead ? warm : this.#start(name);
    const timeoutMs = this.weather.strikes('shortTimeout') ? this.random.between(50, 600) : 300_000;
    const endsAt = this.timeline.now + timeoutMs;
    this.#underWay++;
    // biome-ignore lint/suspicious/noExplicitAny: each function has its own kind of result
    return new Promise<{ result?: any; error?: unknown; ok: boolean }>((resolve) => {
      const end = (outcome: Parameters<typeof resolve>[0]) => {
        if (!instance.onDeath) return;
        instance.onDeath = undefined;
        this.#underWay--;
        pool.push(instance);
        resolve(outcome);
      };
      instance.onDeath = () => end({ ok: false });
      instance.handler?.(event, { getRemainingTimeInMillis: () => endsAt - this.timeline.now }).then(
        (result) => end({ ok: true, result }),
        (error) => end({ ok: false, error }),
      );
    });
  }

  /** What a function is given in place of AWS. */
  substitutes(instance: Instance) {
    const log = (message: string, { error }: { error?: unknown }) => {
      if (!instance.dead) this.logs.push({ message, error });
    };
    const measure = (rmID: string | undefined, values: Record<string, number>) => this.metrics.push({ rmID, values });
    return { ports: faultyPorts(this, instance), tuning: this.#tuning, telemetry: { warn: log, error: log, measure } };
  }

  #start(name: FunctionName) {
    const skewMs = this.weather.strikes('skewedClock') ? this.random.between(-15_000, 15_000) : 0;
    const lagMs = this.weather.strikes('slowInstance') ? this.random.between(50, name === 'cycle' ? 3000 : 300) : 0;
    const instance: Instance = { skewMs, lagMs, dead: false };
    instance.handler = functions[name](this.environment, this.substitutes(instance));
    this.#instances.push(instance);
    return instance;
  }

  #route(url: string, message: OutgoingMessage) {
    if (url === urls.deadLetters) this.deadLetters.push(message);
    else if (url === urls.infra) this.post('infra', message.fifo?.group ?? '', message.body, 'AROADEPLOY:session');
    else if (url !== urls.wake) this.onReply(message.body, url);
    else if (!this.weather.strikes('lostWake')) {
      const delayMs = (message.delaySeconds ?? 0) * 1000;
      this.#wake(message.body, delayMs, 1);
      if (this.weather.strikes('duplicateDelivery')) this.#wake(message.body, delayMs, 1);
    }
  }

  #wake(body: string, delayMs: number, receives: number) {
    const immediate = delayMs === 0 ? 1 : 0;
    this.#underWay += immediate;
    this.timeline.after(delayMs + this.random.between(1, 30), async () => {
      this.#underWay -= immediate;
      if (!this.cycleOn) return;
      const { ok } = await this.invoke('cycle', {
        Records: [{ body, attributes: { ApproximateReceiveCount: receives } }],
      });
      if (!ok && receives < 3) this.#wake(body, visibilityMs, receives + 1);
    });
  }

  #deliver(lane: Lane, batch: LaneMessage[]) {
    const Records = batch.map((message) => ({
      messageId: message.messageId,
      body: message.body,
      attributes: {
        MessageGroupId: message.group,
        SenderId: message.senderId,
        SentTimestamp: String(message.sentAt),
        ApproximateReceiveCount: String(++message.receives),
      },
    }));
    return this.invoke(lane, { Records });
  }

  /** One batch of a lane is out at a time, until it is deleted or its visibility timeout passes. */
  #poll(lane: Lane) {
    const queue = this.#lanes.get(lane);
    if (!queue || queue.locked || queue.waiting.length === 0) return;
    queue.locked = true;
    this.timeline.after(this.random.between(1, 20), async () => {
      const batch = queue.waiting.slice(0, this.random.between(1, 10));
      let holding = true;
      const unlock = () => {
        if (!holding) return;
        holding = false;
        queue.locked = false;
        this.#poll(lane);
      };
      if (batch.length === 0) return unlock();
      this.timeline.after(visibilityMs, unlock);
      const { ok, result } = await this.#deliver(lane, batch);
      if (!ok || this.weather.strikes('duplicateDelivery')) return;
      const failed = result.batchItemFailures.map(({ itemIdentifier }: { itemIdentifier: string }) => itemIdentifier);
      const handled = batch.filter(({ messageId }) => !failed.includes(messageId));
      queue.waiting = queue.waiting.filter((message) => !handled.includes(message));
      if (handled.length > 0 && this.weather.strikes('lateDelivery')) {
        this.timeline.after(this.random.between(0, 5000), () => this.#deliver(lane, handled));
      }
      if (failed.length === 0) unlock();
    });
  }
}
