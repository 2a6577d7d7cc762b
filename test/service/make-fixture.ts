// Stores a small cluster in today's format: `npm run fixture`. A released format's file is never written again.
import { writeFileSync } from 'node:fs';
import { formatVersion } from '../../lib/store/format.ts';
import { Cloud, urls } from '../faults/cloud.ts';
import { type Json, Witness } from '../faults/witness.ts';

const cloud = new Cloud({ tuning: { chunkBytes: 1000, snapshotWeightMin: 2500 } });
const rm = new Witness(cloud);

async function send(type: Parameters<Witness['send']>[0], body: Json) {
  rm.send(type, body);
  await cloud.timeline.run(500);
}

const queues = [
  { name: 'a', resources: { guaranteed: { slots: 2 } }, limits: [{ users: ['ana'], maxapplications: 5 }] },
  { name: 'b', resources: { max: { slots: 20 } } },
];
const config = JSON.stringify({
  partitions: [{ name: 'default', queues: [{ name: 'root', submitacl: '*', queues }] }],
});
const node = (nodeID: string, zone: string) => ({
  nodeID,
  action: 'CREATE',
  attributes: { 'si/zone': zone },
  schedulableResource: { slots: 2 },
});
const application = (applicationID: string, queueName: string) => ({ applicationID, queueName, ugi: { user: 'ana' } });
const ask = (allocationKey: string, applicationID: string, more: Json = {}) => ({
  allocationKey,
  applicationID,
  resourcePerAlloc: { slots: 1 },
  ...more,
});
const inZone = (zone: string) => ({ allocationTags: { 'fairlead/selector': `si/zone=${zone}` } });
const inGang = { allocationTags: { 'fairlead/gang': 'pair', 'fairlead/gang-size': '2' } };

const ResourceProperties = { rmID: 'rm', replyQueueUrl: urls.replies, senderRoleIds: ['AROASENDER'], config };
cloud.invoke('deploy', { RequestType: 'Create', LogicalResourceId: 'Rm', ResourceProperties });
await cloud.timeline.run(500);
await send('RegisterResourceManagerRequest', {});
await send('UpdateConfigurationRequest', { config });
await send('NodeRequest', { nodes: [node('east', 'east')] });
await send('NodeRequest', { nodes: [node('west', 'west')] });
await send('ApplicationRequest', {
  new: [application('one', 'root.a'), application('two', 'root.b'), application('lost', 'root.none')],
});
await send('AllocationRequest', {
  allocations: [ask('running', 'one', inZone('east')), ask('ended', 'one', inZone('east'))],
});
await send('AllocationRequest', {
  allocations: [ask('foreign', '', { nodeID: 'west', allocationTags: { foreign: 'static' } })],
});
await send('AllocationRequest', { allocations: [ask('waiting', 'two', inZone('north')), ask('first', 'two', inGang)] });

// What follows stays unsent, and the last two requests are not even ingested.
for (const name of [urls.replies, urls.deadLetters, 'bus']) cloud.downUntil.set(name, Infinity);
const allocationsToRelease = [{ allocationKey: 'ended', applicationID: 'one', terminationType: 'STOPPED_BY_RM' }];
await send('AllocationRequest', { releases: { allocationsToRelease } });
cloud.cycleOn = false;
await send('NodeRequest', { nodes: 'bad' });
await send('NodeRequest', { nodes: [node('north', 'north')] });
await send('AllocationRequest', { allocations: [ask('second', 'two', { ...inGang })] });

const fixture = {
  now: cloud.timeline.now,
  heard: { messages: rm.messages, events: [...rm.events.keys()] },
  requests: [...rm.sent.values()].map(({ lane, copies }) => ({ lane, body: copies[0].body })),
  items: cloud.table
    .items()
    .map(({ data, ...item }) => ({ ...item, data: data && Buffer.from(data as Uint8Array).toString('base64') })),
};
writeFileSync(
  new URL(`fixtures/format-${formatVersion}.json`, import.meta.url),
  `${JSON.stringify(fixture, null, 1)}\n`,
);
