import { SendMessageCommand } from '@aws-sdk/client-sqs';
import { expect, it } from 'vitest';
import { OutcomeUnknownError, RequestRefusedError, RequestSender, RestReader } from '../../lib/client/index.ts';
import { startDev } from '../support/dev.ts';
import { localSqs } from '../support/sqs.ts';
import { connect, laneUrls, placements } from './connect.ts';

const config = 'partitions: [{ name: default, queues: [{ name: root, submitacl: "*", queues: [{ name: work }] }] }]';
const node = (nodeID, vcore) => ({ nodeID, action: 'CREATE', schedulableResource: { vcore } });
const application = (applicationID, queueName = 'root.work') => ({ applicationID, queueName, ugi: { user: 'ana' } });
const ask = (allocationKey, applicationID = 'app') => ({
  allocationKey,
  applicationID,
  resourcePerAlloc: { vcore: 1 },
});

const dev = await startDev({ built: true });

async function started(rmID, cores, options = {}) {
  const rm = connect(dev, rmID, { config, ...options });
  await rm.start();
  await rm.updateNodes([node('n1', cores)]);
  await rm.addApplications([application('app')]);
  return rm;
}

async function nextSnapshot(rm) {
  for await (const { type, body } of rm) if (type === 'Resynced') return body;
}

it('tells each caller of its own rejections, although their items share a message', async () => {
  const rm = await started('answers', 1);
  const [good, bad] = await Promise.all([rm.ask([ask('a')]), rm.ask([ask('b', 'nobody')])]);
  expect([good, bad]).toMatchObject([[], [{ allocationKey: 'b', reason: expect.stringContaining('nobody') }]]);
  expect(await rm.updateNodes([node('n2', 1), node('n1', 1)])).toMatchObject([{ nodeID: 'n1' }]);
  expect(await rm.addApplications([application('lost', 'root.none')])).toMatchObject([{ applicationID: 'lost' }]);
  await expect(rm.configure('partitions: [{ name: default, queues: 3 }]')).rejects.toThrow(RequestRefusedError);
  expect(await rm.configure(config)).toEqual([]);
});

it('joins thousands of calls into a few messages', async () => {
  const sqs = localSqs(dev.url);
  let sends = 0;
  const count = (next) => (args) => {
    if (args.input.MessageBody) sends++;
    return next(args);
  };
  sqs.middlewareStack.add(count, { step: 'initialize' });
  const rm = await started('batches', 2500, { sqs });
  sends = 0;
  await Promise.all(Array.from({ length: 2500 }, (_, index) => rm.ask([ask(`a${index}`)])));
  expect(sends).toBe(2);
  expect(new Set((await placements(rm, 2500)).map(({ allocationKey }) => allocationKey)).size).toBe(2500);
  await rm.close();

  const { allocations, pending, nodes } = await connect(dev, 'batches').start();
  expect([allocations.length, pending.length, nodes.length]).toEqual([2500, 0, 1]);
});

it('keeps a release ahead of a later ask with the same key, and answers inside the loop', async () => {
  const rm = await started('order', 1);
  await rm.ask([ask('a')]);
  let placed = 0;
  for await (const { type, body } of rm) {
    if (type !== 'AllocationResponse' || !body.new) continue;
    if (++placed === 2) break;
    const release = { applicationID: 'app', allocationKey: 'a', terminationType: 'STOPPED_BY_RM' };
    await Promise.all([rm.release([release]), rm.ask([ask('a')])]);
  }
  expect(placed).toBe(2);
});

it('resyncs when someone else registers again, and then works in the new epoch', async () => {
  const rm = await started('wiped', 1);
  const sender = new RequestSender({ sqs: dev.sqs, ...laneUrls(dev) });
  await sender.send({ type: 'RegisterResourceManagerRequest', body: { rmID: 'wiped', config } });
  expect(await nextSnapshot(rm)).toEqual({ nodes: [], applications: [], allocations: [], pending: [], releases: [] });
  expect(await rm.updateNodes([node('n1', 1)])).toEqual([]);
});

it('carries on, with a snapshot, when the scheduler gets a new table', async () => {
  const first = await startDev({ built: true });
  const rm = connect(first, 'moved', { config, onRetry() {} });
  await rm.start({ wipe: true });
  await rm.updateNodes([node('n1', 1)]);
  await first.stop();
  await startDev({ built: true, port: first.port });
  const snapshot = nextSnapshot(rm);
  await expect(rm.updateNodes([node('n2', 1)])).rejects.toThrow(RequestRefusedError);
  expect((await snapshot).nodes).toEqual([]);
  expect(await rm.updateNodes([node('n1', 1)])).toEqual([]);
  await rm.close();
});

it('reports a stray message on the reply queue and reads on', async () => {
  const troubles = [];
  const rm = await started('stray', 1, { onRetry: (error) => troubles.push(error.message) });
  const QueueUrl = dev.queueUrl('fairlead-replies-stray.fifo');
  const stray = { QueueUrl, MessageBody: 'hello', MessageGroupId: 'node', MessageDeduplicationId: 'stray' };
  await dev.sqs.send(new SendMessageCommand(stray));
  expect(await rm.updateNodes([node('n2', 1)])).toEqual([]);
  expect(troubles).toEqual(['dropped a message that is not a Fairlead reply: hello']);
});

it('fails, and does not hang, when no answer comes or the reply queue does not exist', async () => {
  const replyQueueUrl = dev.queueUrl('fairlead-replies-other.fifo');
  await expect(connect(dev, 'deaf', { replyQueueUrl, answerTimeoutMs: 50 }).start()).rejects.toThrow(
    OutcomeUnknownError,
  );
  await expect(connect(dev, 'lost', { replyQueueUrl: dev.queueUrl('none.fifo') }).start()).rejects.toThrow(/exist/);
});

it('reads the demand and the reason for a wait over REST', async () => {
  const rm = await started('reader', 1);
  await rm.addApplications([application('a/b c?')]);
  await rm.ask([ask('first', 'a/b c?'), ask('second', 'a/b c?')]);
  await placements(rm, 1);
  const rest = new RestReader({ apiUrl: dev.url, rmID: 'reader' });
  expect((await rest.demand()).shapes).toEqual([{ resource: { vcore: 1000 }, count: 1, placeable: 0 }]);
  expect((await rest.explain('a/b c?')).waiting).toMatchObject([
    { allocationKeys: ['second'], reason: 'cluster-full' },
  ]);
  expect([await rest.explain('none'), await rest.repliesTo('none')]).toEqual([undefined, undefined]);
  await expect(rest.demand('none')).rejects.toMatchObject({ status: 404 });
});
