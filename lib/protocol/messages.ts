// Requests as a resource manager writes them.
import type { NodeAction, StringMap, TerminationType } from './values.ts';

/** A 64-bit integer: a decimal string or a number. */
export type Int64 = string | number;

/** In the units of `queues.yaml`: `{ vcore: 2, memory: '4Gi' }` is two cores. */
export type PlainResource = Readonly<Record<string, string | number>>;

/** Protobuf's form, in raw units: `vcore` counts thousandths. */
export interface ProtobufResource {
  readonly resources?: Readonly<Record<string, { readonly value?: Int64 }>>;
}

export type Resource = PlainResource | ProtobufResource;

export interface RegisterResourceManagerBody {
  readonly rmID: string;
  readonly version?: string;
  readonly policyGroup?: string;
  readonly buildInfo?: StringMap;
  /** The text of `queues.yaml`. Without it, the deployed configuration or else the default applies. */
  readonly config?: string;
  readonly extraConfig?: StringMap;
  /** Leaves an existing cluster as it is, instead of wiping it. */
  readonly ifAbsent?: boolean;
}

export interface UpdateConfigurationBody {
  readonly rmID: string;
  readonly policyGroup?: string;
  readonly config?: string;
  readonly extraConfig?: StringMap;
}

export interface NodeInfo {
  readonly nodeID: string;
  readonly action: NodeAction;
  /** `si/node-partition` names the partition. */
  readonly attributes?: StringMap;
  readonly schedulableResource?: Resource;
}

export interface NodeBody {
  readonly rmID: string;
  readonly nodes?: readonly NodeInfo[];
}

export interface AddApplication {
  readonly applicationID: string;
  readonly queueName?: string;
  readonly partitionName?: string;
  readonly ugi?: { readonly user?: string; readonly groups?: readonly string[] };
  readonly tags?: StringMap;
  /** How long placeholders may wait. */
  readonly executionTimeoutMilliSeconds?: Int64;
  readonly placeholderAsk?: Resource;
  /** `Hard` or `Soft`. */
  readonly gangSchedulingStyle?: string;
}

export interface RemoveApplication {
  readonly applicationID: string;
  readonly partitionName?: string;
}

export interface ApplicationBody {
  readonly rmID: string;
  readonly new?: readonly AddApplication[];
  readonly remove?: readonly RemoveApplication[];
}

/** An ask or, with a `nodeID`, work that is already placed. */
export interface Allocation {
  readonly allocationKey: string;
  /** Left out only for a foreign allocation. */
  readonly applicationID?: string;
  readonly partitionName?: string;
  readonly nodeID?: string;
  readonly resourcePerAlloc: Resource;
  readonly priority?: number;
  readonly allocationTags?: StringMap;
  readonly taskGroupName?: string;
  readonly placeholder?: boolean;
  readonly originator?: boolean;
  readonly preemptionPolicy?: { readonly allowPreemptSelf?: boolean; readonly allowPreemptOther?: boolean };
}

export interface AllocationRelease {
  /** Without it, everything that the application holds or asks for is released. */
  readonly allocationKey?: string;
  /** Left out only for a foreign allocation. */
  readonly applicationID?: string;
  readonly partitionName?: string;
  readonly terminationType?: TerminationType;
  readonly message?: string;
}

export interface AllocationBody {
  readonly rmID: string;
  readonly allocations?: readonly Allocation[];
  readonly releases?: { readonly allocationsToRelease?: readonly AllocationRelease[] };
}

export interface ResyncBody {
  readonly rmID: string;
}

export interface RequestBodies {
  readonly RegisterResourceManagerRequest: RegisterResourceManagerBody;
  readonly UpdateConfigurationRequest: UpdateConfigurationBody;
  readonly NodeRequest: NodeBody;
  readonly ApplicationRequest: ApplicationBody;
  readonly AllocationRequest: AllocationBody;
  readonly ResyncRequest: ResyncBody;
}

/** The body of one SQS message on a lane. */
export type RequestMessage = {
  [Type in keyof RequestBodies]: {
    readonly type: Type;
    readonly body: RequestBodies[Type];
    /** Makes a repeat harmless, and comes back as `inReplyTo` and in `applied`. */
    readonly id?: string;
    /** The request is refused if the RM has registered again since this epoch. */
    readonly epoch?: number;
  };
}[keyof RequestBodies];
