// Runs the Python and AWS CLI examples, with tools from conda-forge: npm run check:examples
import { spawn } from 'node:child_process';
import { delimiter, dirname } from 'node:path';
import { CreateEventBusCommand, EventBridgeClient, PutEventsCommand } from '@aws-sdk/client-eventbridge';
import { expect, it } from 'vitest';
import { tool } from '../../scripts/tools.mjs';
import { cleanUpLater } from '../support/cleanup.ts';
import { startDev } from '../support/dev.ts';
import { eventually } from '../support/eventually.ts';
import { localSqs, takeMessages } from '../support/sqs.ts';
import { runExample } from './run.ts';

const withAws = { PATH: dirname(tool('awscli')) + delimiter + process.env.PATH };
const python = tool('boto3');
const motoServer = tool('moto');
const dev = await startDev({ built: true });

it('the Python RM runs its tasks, and does so again on a cluster with a past', async () => {
  for (const _ of ['first', 'again']) {
    const { status, text } = await runExample(dev.url, 'python', [python, 'examples/python/resource_manager.py']).ended;
    expect([status, text]).toEqual([0, 'fold-1 ran on lab-1\nfold-2 ran on lab-1\nfold-3 ran on lab-1\nall done\n']);
  }
});

it('the AWS CLI script gets a placement', async () => {
  const { status, text } = await runExample(dev.url, 'shell', ['examples/aws-cli/first-ask.sh'], withAws).ended;
  const { replies } = JSON.parse(text.trim().split('\n').at(-1));
  expect([status, replies.flatMap(({ body }) => body.new ?? []).map(({ nodeID }) => nodeID)]).toEqual([0, ['box-1']]);
});

it("the example rule, set up in moto, passes on the scheduler's own queue event and no other", async () => {
  const endpoint = await startMoto();
  const credentials = { accessKeyId: 'local', secretAccessKey: 'local' };
  const bus = new EventBridgeClient({ endpoint, region: 'us-east-1', credentials });
  await bus.send(new CreateEventBusCommand({ Name: 'scheduler' }));
  const { status, text } = await runExample(endpoint, 'rule', ['examples/events/subscribe.sh', 'scheduler'], withAws)
    .ended;
  expect(status).toBe(0);

  const events = await takeMessages(dev.sqs, dev.queueUrl('fairlead-events'), 20);
  const real = events.map(({ Body }) => JSON.parse(Body)).find((event) => event['detail-type'] === 'Queue Event');
  const entry = { EventBusName: 'scheduler', Source: real.source, Detail: JSON.stringify(real.detail) };
  const Entries = ['Node Event', real['detail-type']].map((DetailType) => ({ ...entry, DetailType }));
  await bus.send(new PutEventsCommand({ Entries }));
  const delivered = (await takeMessages(localSqs(endpoint), text.trim(), 5)).map(({ Body }) => JSON.parse(Body));
  expect(delivered.map((event) => [event['detail-type'], event.detail])).toEqual([['Queue Event', real.detail]]);
});

function startMoto() {
  const moto = spawn(motoServer, ['-H', '127.0.0.1', '-p', '0'], { stdio: ['ignore', 'ignore', 'pipe'] });
  cleanUpLater(() => moto.kill());
  let log = '';
  moto.stderr.on('data', (chunk) => {
    log += chunk;
  });
  return eventually(() => /Running on (http:\/\/127\.0\.0\.1:\d+)/.exec(log)[1]);
}
