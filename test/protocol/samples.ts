import type { RequestMessage } from '../../lib/protocol/messages.ts';

const rmID = 'rm-1';

/** One request of each type, with every field. */
export const samples: RequestMessage[] = [
  {
    type: 'RegisterResourceManagerRequest',
    id: 'first',
    body: {
      rmID,
      version: '1',
      policyGroup: 'queues',
      buildInfo: { commit: 'abc' },
      config: '',
      extraConfig: { 'log.level': 'info' },
      ifAbsent: true,
    },
  },
  { type: 'UpdateConfigurationRequest', epoch: 1, body: { rmID, policyGroup: 'queues', config: '', extraConfig: {} } },
  {
    type: 'NodeRequest',
    body: {
      rmID,
      nodes: [
        {
          nodeID: 'n1',
          action: 'CREATE',
          attributes: { 'si/node-partition': '[rm-1]gpu', 'si/zone': 'a' },
          schedulableResource: { resources: { vcore: { value: '8000' }, gpu: {} } },
        },
      ],
    },
  },
  {
    type: 'ApplicationRequest',
    body: {
      rmID,
      new: [
        {
          applicationID: 'train',
          queueName: 'root.ml',
          partitionName: 'gpu',
          ugi: { user: 'ana', groups: ['ml'] },
          tags: { namespace: 'ml' },
          executionTimeoutMilliSeconds: '60000',
          placeholderAsk: { vcore: 2 },
          gangSchedulingStyle: 'Hard',
        },
      ],
      remove: [{ applicationID: 'old', partitionName: '[rm-1]default' }],
    },
  },
  {
    type: 'AllocationRequest',
    body: {
      rmID,
      allocations: [
        {
          allocationKey: 'train-0',
          applicationID: 'train',
          partitionName: 'gpu',
          nodeID: 'n1',
          resourcePerAlloc: { vcore: '500m', memory: '4Gi' },
          priority: -5,
          allocationTags: { 'fairlead/selector': 'si/zone=a' },
          taskGroupName: 'workers',
          placeholder: true,
          originator: true,
          preemptionPolicy: { allowPreemptSelf: true, allowPreemptOther: true },
        },
      ],
      releases: {
        allocationsToRelease: [
          { allocationKey: 'k', applicationID: 'old', partitionName: '', terminationType: 'TIMEOUT', message: 'late' },
        ],
      },
    },
  },
  { type: 'ResyncRequest', body: { rmID } },
];
