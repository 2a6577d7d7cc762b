import * as z from 'zod';
import type { Reply, ReplyMessage } from '../replies.ts';
import {
  counter,
  flag,
  incarnation,
  stringMap,
  terminationType,
  text,
  unixNanoseconds,
  wireResource,
} from './shared.ts';

const applicationState = z.enum([
  'New',
  'Accepted',
  'Running',
  'Completing',
  'Completed',
  'Failing',
  'Failed',
  'Resuming',
  'Rejected',
  'Expired',
]);

const allocation = z
  .object({
    allocationKey: text,
    applicationID: text,
    nodeID: text,
    resourcePerAlloc: wireResource,
    taskGroupName: text,
    placeholder: flag,
    originator: flag,
    preemptionPolicy: z.object({ allowPreemptSelf: flag, allowPreemptOther: flag }).optional(),
    partitionName: text,
    priority: z.int32().optional(),
    allocationTags: stringMap.optional(),
  })
  .meta({ id: 'Allocation', description: 'partitionName, priority and allocationTags appear only in a resync.' });

const release = z
  .object({ allocationKey: text, applicationID: text, partitionName: z.string(), terminationType, message: text })
  .meta({ id: 'AllocationRelease' });

const verdict = { accepted: z.boolean(), reason: text, warnings: z.array(z.string()).optional() };

function listOf<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.array(z.object(shape)).optional();
}

function reply<const Type extends Reply['type'], Shape extends z.ZodRawShape>(type: Type, body: Shape) {
  return z.object({ type: z.literal(type), inReplyTo: text, body: z.object(body) }).meta({ id: type });
}

export const replySchema = z.discriminatedUnion('type', [
  reply('RegisterResourceManagerResponse', verdict),
  reply('UpdateConfigurationResponse', verdict),
  reply('NodeResponse', { accepted: listOf({ nodeID: text }), rejected: listOf({ nodeID: text, reason: z.string() }) }),
  reply('ApplicationResponse', {
    accepted: listOf({ applicationID: text }),
    rejected: listOf({ applicationID: text, reason: z.string() }),
    updated: listOf({
      applicationID: text,
      state: applicationState,
      stateTransitionTimestamp: unixNanoseconds,
      message: text,
    }),
  }),
  reply('AllocationResponse', {
    new: z.array(allocation).optional(),
    released: z.array(release).optional(),
    rejectedAllocations: listOf({ allocationKey: text, applicationID: text, reason: z.string() }),
  }),
  reply('UpdateContainerSchedulingStateRequest', {
    applicationID: text,
    allocationKey: text,
    state: z.literal('FAILED'),
    reason: z.string(),
  }),
  reply('ResyncResponse', {
    nodes: listOf({
      nodeID: text,
      action: z.enum(['CREATE', 'CREATE_DRAIN']),
      attributes: stringMap,
      schedulableResource: wireResource,
    }),
    applications: listOf({
      applicationID: text,
      queueName: z.string(),
      partitionName: z.string(),
      state: applicationState,
      ugi: z.object({ user: z.string(), groups: z.array(z.string()) }),
      tags: stringMap.optional(),
      placeholderAsk: wireResource.optional(),
      gangSchedulingStyle: text,
    }),
    allocations: z.array(allocation).optional(),
    pending: z.array(allocation).optional(),
    releases: z.array(release).optional(),
    last: z.literal(true).optional(),
  }),
  reply('ErrorResponse', { reason: z.string(), messageID: text }),
]) satisfies z.ZodType<Reply>;

export const replyMessageSchema = z.object({
  stream: z.enum(['infra', 'node', 'allocation']),
  sequence: z.int().min(1).describe('Counts 1, 2, 3… per stream. Drop a message whose sequence you have seen.'),
  epoch: counter.describe('Rises with each registration. Drop a message of an older epoch.'),
  incarnation,
  applied: z.array(z.string()).describe('The ids of the requests that this message settles.'),
  replies: z.array(replySchema),
  infraSequence: counter.optional(),
  nodeSequence: counter.optional(),
}) satisfies z.ZodType<ReplyMessage>;
