import assert from 'node:assert/strict';
import { setTimeout } from 'node:timers/promises';
import { GetQueueAttributesCommand } from '@aws-sdk/client-sqs';
import { queueNames } from '../../lib/local/names.ts';
import { applications, asks, nodes, register, releases, rmID as standardRmID } from '../bench/workloads.ts';
import { type Dev, startDev } from '../support/dev.ts';
import { eventually } from '../support/eventually.ts';
import { takeMessages } from '../support/sqs.ts';
import { Driver, type Message } from './driver.ts';
import { Ledger } from './ledger.ts';
import { readStoredState } from './stored-state.ts';

const needConfirming = ['TIMEOUT', 'PREEMPTED_BY_SCHEDULER', 'PLACEHOLDER_REPLACED'];

/** The built `fairlead dev`, an RM that talks to it over SQS, and the checks on what that RM is told. */
export class Trial {
  readonly ledger = new Ledger();
  readonly driver: Driver;
  readonly rmID: string;
  dev: Dev;

  private constructor(dev: Dev, rmID: string) {
    this.dev = dev;
    this.rmID = rmID;
    this.driver = new Driver(dev.url, rmID);
    this.driver.onReply = (reply) => {
      this.ledger.heard(reply);
      const released = (reply.type === 'AllocationResponse' && reply.body.released) || [];
      const allocationsToRelease = released.filter((release) => needConfirming.includes(release.terminationType));
      if (allocationsToRelease.length === 0) return;
      this.driver.post({ type: 'AllocationRequest', body: { rmID, releases: { allocationsToRelease } } });
    };
  }

  static async start(rmID = standardRmID) {
    return new Trial(await startDev({ built: true }), rmID);
  }

  play(messages: Message[]) {
    for (const message of messages) this.ledger.sent(message);
    return this.driver.play(messages);
  }

  async killAndRestart() {
    await this.dev.kill();
    this.dev = await startDev({ built: true, dataDir: this.dev.dataDir });
    this.driver.moveTo(this.dev.url);
  }

  /** Waits until scheduling has come to rest and the RM knows all that is stored. Throws if a promise was broken. */
  async settle() {
    const state = await eventually(
      async () => {
        const stored = await readStoredState(this.dev, this.rmID);
        const { neglected, placed } = stored;
        assert(neglected.length === 0, `${neglected.length} asks wait that a node could take, such as ${neglected[0]}`);
        const unknown = [...placed].find(([key, nodeID]) => this.ledger.placed.get(key)?.nodeID !== nodeID);
        assert(!unknown, `the RM was not told of ${unknown?.join(' on ')}`);
        assert.equal(placed.size, this.ledger.placed.size, 'the RM was told of placements that are not stored');
        return stored;
      },
      { intervalMs: 250 },
    );
    assert.deepEqual([...this.driver.problems, ...this.ledger.problems], []);
    return state;
  }

  /** The bus delivers at least once, so events may repeat, but none may be missing. */
  async checkEvents() {
    const sequences = new Set<number>();
    for (let batch = [{}] as { Body?: string }[]; batch.length > 0; ) {
      batch = await takeMessages(this.dev.sqs, this.dev.queueUrl(queueNames.events));
      for (const { Body = '' } of batch) sequences.add(JSON.parse(Body).detail.sequence);
    }
    assert(sequences.size > 0, 'no event reached the bus');
    assert.equal(Math.max(...sequences), sequences.size, 'an event is missing');
  }

  async checkNoDeadLetters() {
    const QueueUrl = this.dev.queueUrl(queueNames.deadLetters);
    const { Attributes } = await this.dev.sqs.send(
      new GetQueueAttributesCommand({ QueueUrl, AttributeNames: ['All'] }),
    );
    assert.equal(Attributes?.ApproximateNumberOfMessages, '0', 'a good request was dead-lettered');
  }
}

/**
 * Kills the stack again and again while nodes join and work comes and goes. The cluster has room for all of it, so in
 * the end every acknowledged ask is placed exactly once, unless it was withdrawn.
 */
export async function killUnderLoad(kills: number, onKill = (_count: number) => {}) {
  const trial = await Trial.start();
  const { driver, ledger } = trial;
  const [owners, perRound] = [4, 40];
  const queues = [{ name: 'a' }, { name: 'b' }];
  await trial.play([...register(queues), ...applications(owners, (app) => `root.${'ab'[app % 2]}`)]);

  let isLoading = true;
  let rounds = 0;
  const load = (async () => {
    for (; isLoading; rounds++) {
      const from = rounds * perRound;
      const messages = [
        ...nodes(2, () => ({ vcore: perRound / 2 }), `rack${rounds}`),
        ...asks({ from, count: perRound, owners }, () => ({ vcore: 1 })),
        ...(rounds > 0 ? releases({ from: from - perRound, count: perRound / 2, owners }) : []),
      ];
      for (const message of messages) {
        ledger.sent(message);
        await driver.post(message);
      }
      await setTimeout(20);
    }
  })();

  try {
    for (let count = 1; count <= kills; count++) {
      // Usually while placements are being made, sometimes while the last kill is still being recovered from.
      const { placements } = driver;
      if (count % 4 !== 2) await driver.until(() => driver.placements > placements);
      await setTimeout(Math.random() * 300);
      await trial.killAndRestart();
      onKill(count);
    }
  } finally {
    isLoading = false;
    await load;
  }

  await driver.allAnswered();
  const { placed, waiting } = await trial.settle();
  assert.deepEqual([placed.size, waiting.size], [((rounds + 1) * perRound) / 2, 0]);
  assert.equal((await trial.dev.get('/ws/v1/partitions'))[0].totalNodes, 2 * rounds);
  await trial.checkEvents();
  await trial.checkNoDeadLetters();
  return { requests: driver.answeredCount, placements: driver.placements };
}
