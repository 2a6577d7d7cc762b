import { describe, expect, it } from 'vitest';
import { limits } from '../../lib/protocol/limits.ts';
import { laneOf, readRequest, readRequestText } from '../../lib/protocol/read-request.ts';
import { samples } from './samples.ts';

const rmID = 'rm-1';

function read(type, body) {
  const result = readRequest({ type, body: { rmID, ...body } });
  if (!result.ok) throw new Error(result.reason);
  return result.request;
}

const ask = (fields) =>
  read('AllocationRequest', { allocations: [{ allocationKey: 'k', applicationID: 'app', ...fields }] }).allocations[0];
const node = (fields) => read('NodeRequest', { nodes: [{ nodeID: 'n', ...fields }] }).nodes[0];
const application = (fields) => read('ApplicationRequest', { new: [{ applicationID: 'app', ...fields }] }).new[0];
const release = (fields) => read('AllocationRequest', { releases: { allocationsToRelease: [fields] } }).releases[0];
const entries = (count, value) => Object.fromEntries(Array.from({ length: count }, (_, index) => [`k${index}`, value]));

it('reads every field of every request', () => {
  const { type, id, body } = samples[0];
  expect(samples.map((sample) => readRequest(sample).request)).toEqual([
    { type, id, ...body },
    { type: 'UpdateConfigurationRequest', epoch: 1, rmID, config: '', extraConfig: {} },
    {
      type: 'NodeRequest',
      rmID,
      nodes: [
        {
          partition: 'gpu',
          nodeID: 'n1',
          action: 'CREATE',
          attributes: { 'si/node-partition': '[rm-1]gpu', 'si/zone': 'a' },
          capacity: { vcore: 8000, gpu: 0 },
        },
      ],
    },
    {
      type: 'ApplicationRequest',
      rmID,
      new: [
        {
          partition: 'gpu',
          applicationID: 'train',
          queueName: 'root.ml',
          user: 'ana',
          groups: ['ml'],
          tags: { namespace: 'ml' },
          placeholderTimeoutMs: 60_000,
          placeholderAsk: { vcore: 2000 },
          gangSchedulingStyle: 'Hard',
        },
      ],
      remove: [{ partition: 'default', applicationID: 'old' }],
    },
    {
      type: 'AllocationRequest',
      rmID,
      allocations: [
        {
          partition: 'gpu',
          allocationKey: 'train-0',
          applicationID: 'train',
          nodeID: 'n1',
          resource: { vcore: 500, memory: 2 ** 32 },
          priority: -5,
          tags: { 'fairlead/selector': 'si/zone=a' },
          taskGroupName: 'workers',
          placeholder: true,
          originator: true,
          allowPreemptSelf: true,
          allowPreemptOther: true,
        },
      ],
      releases: [{ partition: 'default', allocationKey: 'k', applicationID: 'old', terminationType: 'TIMEOUT' }],
    },
    { type: 'ResyncRequest', rmID },
  ]);
  expect(samples.map((sample) => laneOf(sample.type)).join(' ')).toBe(
    'infra infra node allocation allocation allocation',
  );
});

describe('what protobuf libraries print', () => {
  it('reads written defaults and nulls as absent', () => {
    const defaults = {
      partitionName: '',
      nodeID: '',
      priority: 0,
      taskGroupName: '',
      placeholder: false,
      originator: false,
    };
    const nulls = Object.fromEntries(
      [...Object.keys(defaults), 'resourcePerAlloc', 'allocationTags'].map((key) => [key, null]),
    );
    expect(ask({})).toEqual({ partition: 'default', allocationKey: 'k', applicationID: 'app', resource: {} });
    expect(
      ask({ ...defaults, preemptionPolicy: { allowPreemptSelf: false }, resourcePerAlloc: { resources: {} } }),
    ).toEqual(ask({}));
    expect(ask(nulls)).toEqual(ask({}));
    expect(read('AllocationRequest', { allocations: null, releases: { allocationsToRelease: null } }).releases).toEqual(
      [],
    );
  });

  it('reads integers as strings or numbers', () => {
    const resources = { a: { value: '7' }, b: { value: 7 }, c: { value: '1e3' }, d: { value: null }, e: null };
    expect(ask({ resourcePerAlloc: { resources }, priority: '-3' })).toMatchObject({
      resource: { a: 7, b: 7, c: 1000, d: 0, e: 0 },
      priority: -3,
    });
  });

  it('reads enums by number', () => {
    expect([0, 1, 2, 3, 4, 5, 6].map((action) => node({ action }).action).join(' ')).toBe(
      'UNKNOWN_ACTION_FROM_RM CREATE UPDATE DRAIN_NODE DECOMISSION DRAIN_TO_SCHEDULABLE CREATE_DRAIN',
    );
    expect([0, 1, 2, 3, 4].map((terminationType) => release({ terminationType }).terminationType).join(' ')).toBe(
      'UNKNOWN_TERMINATION_TYPE STOPPED_BY_RM TIMEOUT PREEMPTED_BY_SCHEDULER PLACEHOLDER_REPLACED',
    );
  });

  it('reads field names and enums in other casings', () => {
    expect(node({ action: 'drain_node' })).toEqual(node({ action: 'DRAIN_NODE' }));
    const result = readRequest({ type: 'ApplicationRequest', body: { rm_id: rmID, remove: [{ applicationId: 'a' }] } });
    expect(result.request).toMatchObject({ rmID, remove: [{ applicationID: 'a' }] });
  });

  it('tells an empty capacity from none', () => {
    expect([node({ schedulableResource: {} }).capacity, node({ schedulableResource: null }).capacity]).toEqual([
      {},
      undefined,
    ]);
  });

  it('keeps a placeholder timeout between zero and a century', () => {
    const timeouts = ['-1', '9223372036854', '9223372036855'].map((ms) =>
      application({ executionTimeoutMilliSeconds: ms }),
    );
    expect(timeouts.map((item) => item.placeholderTimeoutMs)).toEqual([0, limits.durationMs, 0]);
  });
});

describe('resources', () => {
  it('counts vcore in cores in the plain form and in thousandths in the protobuf form', () => {
    expect(ask({ resourcePerAlloc: { vcore: 2 } }).resource).toEqual({ vcore: 2000 });
    expect(ask({ resourcePerAlloc: { resources: { vcore: { value: 2 } } } }).resource).toEqual({ vcore: 2 });
    expect(ask({ resourcePerAlloc: { vcore: 0.1, resources: 3 } }).resource).toEqual({ vcore: 100, resources: 3 });
  });

  it('gives equal resources one object, and stays right past the size of its memory', () => {
    const readAmount = (gpu) => ask({ resourcePerAlloc: { vcore: 1, gpu } }).resource;
    expect(readAmount(1)).toBe(readAmount(1));
    expect(Array.from({ length: 10_000 }, (_, gpu) => gpu).filter((gpu) => readAmount(gpu).gpu !== gpu)).toEqual([]);
  });

  it('takes names that plain objects inherit', () => {
    const item = ask(JSON.parse('{"resourcePerAlloc":{"constructor":1},"allocationTags":{"__proto__":"x","n":4}}'));
    expect(JSON.stringify([item.resource, item.tags])).toBe('[{"constructor":1},{"__proto__":"x","n":"4"}]');
  });

  it.each([
    '{"memory":N}',
    '{"memory":"N"}',
    '{"resources":{"memory":{"value":N}}}',
    '{"resources":{"memory":{"value":"N"}}}',
  ])('never rounds %s', (form) => {
    const item = (digits) => ask({ resourcePerAlloc: JSON.parse(form.replace('N', digits)) });
    expect(item('9007199254740991').resource).toEqual({ memory: 9007199254740991 });
    for (const digits of ['9007199254740992', '9007199254740993', '9223372036854775807']) {
      expect(item(digits).problem).toMatch(/memory: the amount is above 9007199254740991/);
    }
  });
});

describe('a bad item', () => {
  it('is rejected alone and keeps its identity', () => {
    const good = { allocationKey: 'good', applicationID: 'app', resourcePerAlloc: { gpu: 1 } };
    const bad = { priority: 'high', allocation_key: 'bad', applicationID: 'app', partitionName: 'gpu' };
    expect(read('AllocationRequest', { allocations: [bad, null, good] }).allocations).toEqual([
      {
        partition: 'gpu',
        allocationKey: 'bad',
        applicationID: 'app',
        resource: {},
        problem: 'priority: expected a whole number, but found "high"',
      },
      {
        partition: 'default',
        allocationKey: '',
        applicationID: '',
        resource: {},
        problem: 'expected an object, but found null',
      },
      { partition: 'default', allocationKey: 'good', applicationID: 'app', resource: { gpu: 1 } },
    ]);
    expect(node({ action: 1, attributes: { 'si/node-partition': 'gpu' }, schedulableResource: 1 })).toMatchObject({
      nodeID: 'n',
      action: 'CREATE',
      partition: 'gpu',
      problem: expect.stringMatching(/^schedulableResource: expected an object/),
    });
  });

  it('has an overlong id cut, to one that no good item can have', () => {
    const { allocationKey, problem } = ask({ allocationKey: 'k'.repeat(900_000) });
    expect(allocationKey).toHaveLength(limits.nameLength + 1);
    expect(problem).toBe('allocationKey: 900000 characters are over the limit of 1024');
  });

  it.each([
    ['resourcePerAloc: there is no such field; did you mean resourcePerAlloc?', ask, { resourcePerAloc: {} }],
    ['__proto__: there is no such field', ask, JSON.parse('{"__proto__":{}}')],
    ['applicationId: it repeats applicationID', ask, { applicationId: 'other' }],
    ['resourcePerAlloc.gpu: "-1" is negative', ask, { resourcePerAlloc: { gpu: -1 } }],
    ['resources["a.b/c"]: "-1" is negative', ask, { resourcePerAlloc: { resources: { 'a.b/c': { value: '-1' } } } }],
    ['resources.gpu: expected a whole number', ask, { resourcePerAlloc: { resources: { gpu: { value: 0.5 } } } }],
    ['resources.gpu: expected a whole number', ask, { resourcePerAlloc: { resources: { gpu: { value: '' } } } }],
    ['resources.gpu: expected an object such as', ask, { resourcePerAlloc: { resources: { gpu: 1 } } }],
    ['gpu.amount: there is no such field', ask, { resourcePerAlloc: { resources: { gpu: { amount: 1 } } } }],
    ['resourcePerAlloc.gpu: it stands beside "resources"', ask, { resourcePerAlloc: { resources: {}, gpu: 1 } }],
    ['memory: "4GB" has the unknown unit GB', ask, { resourcePerAlloc: { memory: '4GB' } }],
    ['cannot be named __proto__', ask, { resourcePerAlloc: JSON.parse('{"__proto__":1}') }],
    ['at most 64 types', ask, { resourcePerAlloc: entries(limits.typesPerResource + 1, 1) }],
    ['is longer than 317', ask, { resourcePerAlloc: { ['t'.repeat(limits.resourceTypeLength + 1)]: 1 } }],
    ['priority: expected a whole number from -2147483648', ask, { priority: 2 ** 31 }],
    ['placeholder: expected true or false', ask, { placeholder: 'false' }],
    ['allocationTags.a: expected a string, but found a list', ask, { allocationTags: { a: [] } }],
    ['allocationTags: 1025 entries', ask, { allocationTags: entries(limits.entriesPerMap + 1, '') }],
    ['allocationTags: 65537 characters', ask, { allocationTags: { a: 'x'.repeat(limits.mapLength) } }],
    ['action: "DECOMMISSION" is unknown; did you mean DECOMISSION?', node, { action: 'DECOMMISSION' }],
    ['action: 7 is unknown', node, { action: 7 }],
    ['ugi.groups[1]: expected a string', application, { ugi: { groups: ['a', 1] } }],
    ['ugi.groups: 17000 characters', application, { ugi: { groups: Array(17).fill('g'.repeat(1000)) } }],
    ['existingAllocations: this field is retired', node, { existingAllocations: [{}] }],
    ['occupiedResource: this field is retired', node, { occupiedResource: { gpu: 1 } }],
    ['allocationKey: it is missing', release, { applicationID: 'app', UUID: 'u' }],
  ])('says: %s', (problem, item, fields) => {
    expect(item(fields).problem).toContain(problem);
  });
});

it('ignores retired fields that carry no work', () => {
  expect(ask({ UUID: 'u', allocationID: 'i', queueName: 'root.a' })).toEqual(ask({}));
  expect(node({ existingAllocations: [], occupiedResource: { resources: { gpu: {} } } })).toEqual(node({}));
  expect(release({ allocationKey: 'k', UUID: 'u' })).toEqual(release({ allocationKey: 'k' }));
  expect(read('AllocationRequest', { asks: [], releases: { allocationAsksToRelease: [] } }).allocations).toEqual([]);
});

describe('a bad request', () => {
  const type = 'AllocationRequest';
  const half = Array(limits.itemsPerRequest / 2 + 1).fill({});

  it.each([
    ['expected a JSON object with type and body, but found a list', []],
    ['type: it is missing', { body: { rmID } }],
    ['type: expected a request type, but found "constructor"', { type: 'constructor', body: { rmID } }],
    ['did you mean NodeRequest?', { type: 'nodesRequest', body: { rmID } }],
    ['body: it is missing', { type }],
    ['body: expected an object, but found "{}"', { type, body: '{}' }],
    ['body.rmID: it is missing', { type, body: {} }],
    ['body.rmID: expected 1 to 48 letters', { type, body: { rmID: 'a b' } }],
    ['id: expected a string', { type, id: 7, body: { rmID } }],
    ['ID: write it as id', { type, ID: 'a', body: { rmID } }],
    ['epoch: expected a whole number from 0', { type, epoch: -1, body: { rmID } }],
    ['body.allocations: expected a list, but found an object', { type, body: { rmID, allocations: {} } }],
    ['body.allocation: there is no such field; did you mean allocations?', { type, body: { rmID, allocation: [] } }],
    ['body.asks: this field is retired; send asks in allocations', { type, body: { rmID, asks: [{}] } }],
    [
      'allocationAsksToRelease: this field is retired',
      { type, body: { rmID, releases: { allocationAsksToRelease: [{}] } } },
    ],
    [
      'body: 20002 items are over',
      { type, body: { rmID, allocations: half, releases: { allocationsToRelease: half } } },
    ],
  ])('says: %s', (reason, json) => {
    expect(readRequest(json)).toMatchObject({ ok: false, reason: expect.stringContaining(reason) });
  });

  it('keeps the id and rmID by which it can be answered', () => {
    expect(readRequest({ type: 'Nonsense', id: 'a', body: { rmID } })).toMatchObject({ ok: false, id: 'a', rmID });
  });
});

describe('the text of a message', () => {
  it('may have a byte order mark and keys of its own', () => {
    const text = `\uFEFF${JSON.stringify({ ...samples[5], trace: 'abc' })}\r\n`;
    expect(readRequestText(text)).toEqual(readRequest(samples[5]));
  });

  it('is refused if it is broken or too large', () => {
    expect(readRequestText('{"type":').reason).toMatch(/^the message is not JSON: /);
    expect(readRequestText(`"${'é'.repeat(limits.requestBytes / 2)}"`).reason).toMatch(
      /1048578 bytes are over the limit/,
    );
  });

  it('may nest as deep as it likes without harm', () => {
    const nested = '['.repeat(400_000) + ']'.repeat(400_000);
    const { request } = readRequestText(`{"type":"NodeRequest","body":{"rmID":"r","nodes":[{"nodeID":${nested}}]}}`);
    expect(request.nodes[0].problem).toBe('nodeID: expected a string, but found a list');
  });

  it('is within the limits with 2,000 items that fill an SQS message', () => {
    const allocations = Array.from({ length: 2000 }, (_, index) => ({ allocationKey: String(index).padEnd(500, 'k') }));
    const { request } = readRequestText(JSON.stringify({ type: 'AllocationRequest', body: { rmID, allocations } }));
    expect(request.allocations.filter((item) => item.problem === undefined)).toHaveLength(2000);
  });
});
