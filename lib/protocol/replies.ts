// Replies in canonical protobuf JSON: a field that holds its default is left out.
import type { ApplicationState, Lane, StringMap, TerminationType, WireResource } from './values.ts';

export interface Verdict {
  readonly accepted: boolean;
  readonly reason?: string;
  readonly warnings?: readonly string[];
}

export interface NodeResponse {
  readonly accepted?: readonly { readonly nodeID?: string }[];
  readonly rejected?: readonly { readonly nodeID?: string; readonly reason: string }[];
}

export interface UpdatedApplication {
  readonly applicationID?: string;
  readonly state: ApplicationState;
  readonly stateTransitionTimestamp: string;
  readonly message?: string;
}

export interface ApplicationResponse {
  readonly accepted?: readonly { readonly applicationID?: string }[];
  readonly rejected?: readonly { readonly applicationID?: string; readonly reason: string }[];
  readonly updated?: readonly UpdatedApplication[];
}

export interface WireAllocation {
  readonly allocationKey?: string;
  readonly applicationID?: string;
  readonly nodeID?: string;
  readonly resourcePerAlloc: WireResource;
  readonly taskGroupName?: string;
  readonly placeholder?: boolean;
  readonly originator?: boolean;
  readonly preemptionPolicy?: { readonly allowPreemptSelf?: boolean; readonly allowPreemptOther?: boolean };
  /** These three appear only in a resync. */
  readonly partitionName?: string;
  readonly priority?: number;
  readonly allocationTags?: StringMap;
}

export interface WireRelease {
  readonly allocationKey?: string;
  readonly applicationID?: string;
  readonly partitionName: string;
  readonly terminationType: TerminationType;
  readonly message?: string;
}

export interface RejectedAllocation {
  readonly allocationKey?: string;
  readonly applicationID?: string;
  readonly reason: string;
}

export interface AllocationResponse {
  readonly new?: readonly WireAllocation[];
  readonly released?: readonly WireRelease[];
  readonly rejectedAllocations?: readonly RejectedAllocation[];
}

export interface SchedulingStateUpdate {
  readonly applicationID?: string;
  readonly allocationKey?: string;
  readonly state: 'FAILED';
  readonly reason: string;
}

export interface ResyncNode {
  readonly nodeID?: string;
  /** The action that would create the node as it stands. */
  readonly action: 'CREATE' | 'CREATE_DRAIN';
  readonly attributes: StringMap;
  readonly schedulableResource: WireResource;
}

export interface ResyncApplication {
  readonly applicationID?: string;
  readonly queueName: string;
  readonly partitionName: string;
  readonly state: ApplicationState;
  readonly ugi: { readonly user: string; readonly groups: readonly string[] };
  readonly tags?: StringMap;
  readonly placeholderAsk?: WireResource;
  readonly gangSchedulingStyle?: string;
}

export interface ResyncResponse {
  readonly nodes?: readonly ResyncNode[];
  readonly applications?: readonly ResyncApplication[];
  readonly allocations?: readonly WireAllocation[];
  readonly pending?: readonly WireAllocation[];
  readonly releases?: readonly WireRelease[];
  readonly last?: true;
}

export interface ErrorResponse {
  readonly reason: string;
  readonly messageID?: string;
}

export interface ReplyBodies {
  readonly RegisterResourceManagerResponse: Verdict;
  readonly UpdateConfigurationResponse: Verdict;
  readonly NodeResponse: NodeResponse;
  readonly ApplicationResponse: ApplicationResponse;
  readonly AllocationResponse: AllocationResponse;
  readonly UpdateContainerSchedulingStateRequest: SchedulingStateUpdate;
  readonly ResyncResponse: ResyncResponse;
  readonly ErrorResponse: ErrorResponse;
}

export type Reply = {
  [Type in keyof ReplyBodies]: { readonly type: Type; readonly inReplyTo?: string; readonly body: ReplyBodies[Type] };
}[keyof ReplyBodies];

/** The body of one SQS message on an RM's reply queue. */
export interface ReplyMessage {
  readonly stream: Lane;
  readonly sequence: number;
  readonly epoch: number;
  readonly incarnation: string;
  readonly applied: readonly string[];
  readonly replies: readonly Reply[];
  readonly infraSequence?: number;
  readonly nodeSequence?: number;
}
