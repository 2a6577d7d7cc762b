import { expect, it, vi } from 'vitest';
import { createHandler } from '../../examples/typescript/reply-handler.ts';
import { RequestSender } from '../../lib/client/index.ts';
import { laneUrls } from '../client/connect.ts';
import { startDev } from '../support/dev.ts';
import { eventually } from '../support/eventually.ts';
import { takeMessages } from '../support/sqs.ts';
import { runExample, typescript } from './run.ts';

vi.mock('fairlead/client', () => import('../../lib/client/index.ts'));

const dev = await startDev({ built: true });

it('runs every task of the example RM once, and the example consumer hears of it', async () => {
  const consumer = runExample(dev.url, 'example', typescript('examples/events/consumer.ts'));
  const { status, text } = await runExample(dev.url, 'example', typescript('examples/typescript/resource-manager.ts'))
    .ended;
  const frames = [1, 2, 3, 4, 5, 6].map((number) => `frame-${number}`);
  expect([status, text.match(/frame-\d(?= starts on machine-)/g).sort()]).toEqual([0, frames]);
  expect(text).toMatch(/all done\n$/);
  await eventually(() => {
    expect(consumer.output()).toContain('example: root.render ADD QUEUE_APP film');
    expect(
      consumer
        .output()
        .match(/(?<=example: studio ran )frame-\d/g)
        .sort(),
    ).toEqual(frames);
  });
});

it('lets a function take replies once each, and resync after a wipe', async () => {
  const sender = new RequestSender({ sqs: dev.sqs, ...laneUrls(dev) });
  let stored = 'null';
  const types = [];
  const handler = createHandler('serverless', sender, {
    load: async () => JSON.parse(stored) ?? undefined,
    async commit(_from, to, replies) {
      stored = JSON.stringify(to);
      types.push(...replies.map(({ type }) => type));
    },
  });
  const register = () => sender.send({ type: 'RegisterResourceManagerRequest', body: { rmID: 'serverless' } });
  await register();
  await register();
  await eventually(async () => {
    const messages = await takeMessages(dev.sqs, dev.queueUrl('fairlead-replies-serverless.fifo'), 1);
    const Records = messages.map(({ Body, MessageId }) => ({ body: Body, messageId: MessageId }));
    await handler({ Records });
    await handler({ Records });
    expect(types.at(-1)).toBe('ResyncResponse');
  });
  expect(types.filter((type) => type === 'ResyncResponse')).toHaveLength(1);
  expect(JSON.parse(stored).epoch).toBe(2);
});
