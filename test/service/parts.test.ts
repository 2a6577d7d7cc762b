import { describe, expect, it, vi } from 'vitest';
import { createRuntime } from '../../functions/support/runtime.ts';
import { powertoolsTelemetry } from '../../functions/support/telemetry.ts';
import { limits } from '../../lib/protocol/limits.ts';
import { readRequest } from '../../lib/protocol/read-request.ts';
import { InfraLedger } from '../../lib/service/infra-ledger.ts';
import { IdWindow } from '../../lib/service/lanes/id-window.ts';
import { NodeInventory } from '../../lib/service/node-inventory.ts';
import { RecentReplies } from '../../lib/service/recent-replies.ts';
import { EventWriter } from '../../lib/service/sending/event-writer.ts';
import type { Json } from '../faults/witness.ts';
import { aNode } from './stack.ts';

const range = (count: number) => [...Array(count).keys()];

describe('the node inventory', () => {
  function anInventory() {
    const [ledger, inventory] = [new InfraLedger(), new NodeInventory()];
    const read = (type: string, body: Json) => (readRequest({ type, body: { rmID: 'rm', ...body } }) as Json).request;
    const configure = (type: string, ...names: string[]) =>
      ledger.decide(
        read(type, {
          config: JSON.stringify({ partitions: names.map((name) => ({ name, queues: [{ name: 'root' }] })) }),
        }),
      );
    configure('RegisterResourceManagerRequest', 'default', 'spare');
    return { configure, decide: (nodes: Json[]): Json => inventory.decide(read('NodeRequest', { nodes }), ledger) };
  }

  it.each([
    [aNode('n1'), /already has a node "n1"/],
    [{ nodeID: 'n2', action: 'UPDATE' }, /no node "n2"/],
    [{ nodeID: 'n2', action: 'DECOMISSION' }, /no node "n2"/],
    [{ nodeID: 'n1' }, /^action/],
    [{ ...aNode('n2'), attributes: { 'si/node-partition': 'none' } }, /no partition "none"/],
    [aNode('n2', -1), /slots/],
  ])('rejects %j alone', (item, reason) => {
    const { reply, command } = anInventory().decide([aNode('n1'), item, aNode('n3')]);
    expect(reply.body.rejected).toEqual([{ nodeID: item.nodeID, reason: expect.stringMatching(reason) }]);
    expect(command.nodes.map(({ nodeID }: Json) => nodeID)).toEqual(['n1', 'n3']);
  });

  it('passes on the attributes of an update only if it has any but the partition', () => {
    const update = (more: Json) => ({
      nodeID: 'n1',
      action: 'UPDATE',
      attributes: { 'si/node-partition': 'default', ...more },
    });
    const { command } = anInventory().decide([aNode('n1'), update({}), update({ gpu: 'A100' })]);
    expect(command.nodes.slice(1).map(({ attributes }: Json) => attributes?.gpu ?? attributes)).toEqual([
      undefined,
      'A100',
    ]);
  });

  it('forgets the nodes of a partition that was removed and added again between two requests', () => {
    const { configure, decide } = anInventory();
    const nodes = [aNode('kept'), { ...aNode('lost'), attributes: { 'si/node-partition': 'spare' } }];
    decide(nodes);
    configure('UpdateConfigurationRequest', 'default');
    configure('UpdateConfigurationRequest', 'default', 'spare');
    expect(decide(nodes).reply.body).toMatchObject({ accepted: [{ nodeID: 'lost' }], rejected: [{ nodeID: 'kept' }] });
  });

  it('holds a cluster to its limit of nodes', () => {
    const { decide } = anInventory();
    const nodes = range(limits.nodesPerCluster).map((n) => ({ nodeID: `n${n}`, action: 'CREATE' }));
    while (nodes.length > 0) expect(decide(nodes.splice(0, 20_000)).reply.body.rejected).toBeUndefined();
    expect(decide([aNode('over'), { nodeID: 'n0', action: 'DECOMISSION' }, aNode('under')]).reply.body).toMatchObject({
      accepted: [{ nodeID: 'under' }],
      rejected: [{ nodeID: 'over', reason: expect.stringContaining('limit') }],
    });
  });

  it('holds a cluster to its limit of resource types, until it registers again', () => {
    const { configure, decide } = anInventory();
    const nodes = range(limits.resourceTypesOnNodes + 1).map((n) => ({
      ...aNode(`n${n}`),
      schedulableResource: { [`type${n}`]: 1 },
    }));
    expect(decide(nodes).reply.body.rejected).toMatchObject([
      { reason: expect.stringContaining('type128 would pass') },
    ]);
    configure('RegisterResourceManagerRequest', 'default');
    expect(decide(nodes.slice(-1)).reply.body.rejected).toBeUndefined();
  });
});

describe('what is remembered', () => {
  it('is exactly the latest ids', () => {
    const window = new IdWindow();
    for (const n of range(limits.requestIDsRemembered + 2)) window.add(`k${n}`);
    const saved = window.save();
    expect([window.has('k1'), window.has('k2'), saved[0], saved.length]).toEqual([
      false,
      true,
      'k2',
      limits.requestIDsRemembered,
    ]);
  });

  it('is a bounded count and length of replies', () => {
    const recent = new RecentReplies();
    recent.add(range(limits.recentRequestsKept + 1).map((n) => [`r${n}`, '[]']));
    expect([recent.to('r0'), recent.to('r1')]).toEqual([undefined, []]);
    const long = JSON.stringify(['x'.repeat(limits.recentRepliesLength / 2)]);
    recent.add(['older', 'newer'].map((id) => [id, long]));
    expect(recent.save().map(([id]) => id)).toEqual(['newer']);
  });
});

describe('bus events', () => {
  function written(lists: object) {
    let sequence = 0;
    const writer = new EventWriter('rm', () => ++sequence);
    writer.addLists('Demand Changed', 'default', lists);
    return writer.events.map((line) => line.split('\t')[1]);
  }

  it('are split into numbered parts that fit', () => {
    const idleNodes = range(10_000).map((n) => ({ nodeID: `nœud-${n}`, idleSince: 1_900_000_000_000 }));
    const texts = written({ shapes: [{ count: 1 }], idleNodes });
    const parts = texts.map((text) => JSON.parse(text));
    expect(Math.max(...texts.map((text) => Buffer.byteLength(text)))).toBeLessThan(limits.eventDetailBytes);
    expect(parts.flatMap((part) => part.idleNodes)).toEqual(idleNodes);
    expect(parts.map(({ sequence, part, last, shapes }) => [sequence, part, last, shapes.length])).toEqual([
      [1, 1, false, 1],
      [2, 2, false, 0],
      [3, 3, false, 0],
      [4, 4, true, 0],
    ]);
  });

  it('hold no integer beyond 64 bits, and leave text alone', () => {
    const [text] = written({ shapes: [{ most: 2n ** 63n - 1n, over: 2e19, name: '":20000000000000000000' }] });
    expect(text).toContain('{"most":9223372036854775807,"over":2e+19,"name":"\\":20000000000000000000"}');
  });
});

describe('a function', () => {
  it('publishes each metric for the deployment and for the cluster, under no other dimension', () => {
    const write = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
    powertoolsTelemetry({ FAIRLEAD_DEPLOYMENT: 'prod' }, 'cycle').measure('rm', { Placements: 3 });
    const lines = write.mock.calls.map(([text]) => JSON.parse(String(text)));
    write.mockRestore();
    const line = (Dimensions: string[]) => ({
      _aws: { CloudWatchMetrics: [{ Namespace: 'Fairlead', Dimensions: [Dimensions] }] },
      Deployment: 'prod',
      Placements: 3,
    });
    expect(lines).toMatchObject([line(['Deployment']), { ...line(['Deployment', 'Cluster']), Cluster: 'rm' }]);
  });

  it.each([
    [{}, /FAIRLEAD_TABLE is not set/],
    [{ FAIRLEAD_TABLE: 't' }, /FAIRLEAD_BUS is not set/],
    [{ FAIRLEAD_TABLE: 't', FAIRLEAD_EVENT_TYPES: 'NODES' }, /NODES is not one of/],
  ])('refuses the environment %j', (environment, message) => {
    expect(() => createRuntime('cycle', environment)).toThrow(message);
  });
});
