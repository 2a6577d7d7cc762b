// The entry point `fairlead/client`.
export type * from '../protocol/bus.ts';
export type * from '../protocol/events.ts';
export type * from '../protocol/messages.ts';
export type * from '../protocol/replies.ts';
export type * from '../protocol/values.ts';
export { fromWireResource, toWireResource } from '../protocol/wire.ts';
export { OutcomeUnknownError, RequestRefusedError, RestError } from './errors.ts';
export type { GapOptions, ReplyPosition, ReplyStep, ResyncCause } from './position.ts';
export { acceptReply, initialPosition, skipOverdueGaps } from './position.ts';
export { parseReplyMessage } from './receiver.ts';
export type { Rejection } from './rejections.ts';
export type { ResourceManagerOptions, Update } from './resource-manager.ts';
export { ResourceManager } from './resource-manager.ts';
export type { ApiFetch, ApiRequest, AwsIdentity, RestReaderOptions } from './rest.ts';
export { createApiFetch, RestReader } from './rest.ts';
export type { LaneUrls, RequestSenderOptions } from './sender.ts';
export { RequestSender } from './sender.ts';
export { type ClusterSnapshot, joinResync } from './snapshot.ts';
