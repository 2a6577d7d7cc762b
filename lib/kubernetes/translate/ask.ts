// A pod as an ask or, once it has a node, as an allocation.
import { askTagNames } from '../../protocol/constraints.ts';
import { quote } from '../../protocol/describe.ts';
import { limits } from '../../protocol/limits.ts';
import { relationTagNames } from '../../protocol/relations/tags.ts';
import type { Amounts, StringMap } from '../../protocol/values.ts';
import { applicationOf, type PodApplication } from './application.ts';
import { type CheckedTags, checkedTags } from './checked-tags.ts';
import { requiredNodeOf } from './daemon.ts';
import { askTags, podKeys } from './names.ts';
import { attempt, Obstacle } from './obstacle.ts';
import { choiceTags, presenceTags } from './placement-tags.ts';
import { isFairleadKey, type Pod } from './pod.ts';
import { allOf } from './selectors.ts';
import type { Claim, Surroundings } from './surroundings.ts';
import { type VolumeNeeds, volumeNeedsOf } from './volumes.ts';

export interface PodGroupUse {
  readonly name: string;
  readonly minMember: number;
}

export interface PodAsk extends CheckedTags {
  readonly resources: Amounts;
  readonly allowPreemptSelf: boolean;
  /** Undefined for another scheduler's pod. */
  readonly application: PodApplication | undefined;
  readonly podGroup: PodGroupUse | undefined;
  readonly unboundClaims: readonly Claim[];
}

const fromSpec: readonly string[] = [...Object.values(relationTagNames), askTagNames.preemptLast];

const gangTagNames: readonly string[] = [
  askTagNames.gang,
  askTagNames.gangSize,
  askTagNames.gangSame,
  askTagNames.gangNear,
];

export function withoutGang(tags: StringMap): StringMap {
  if (!gangTagNames.some((name) => name in tags)) return tags;
  return Object.fromEntries(Object.entries(tags).filter(([name]) => !gangTagNames.includes(name)));
}

export function podGroupNameOf({ labels, annotations }: Pod): string | undefined {
  return labels[podKeys.podGroupLabel] || annotations[podKeys.podGroupAnnotation] || undefined;
}

function podGroupOf(pod: Pod, surroundings: Surroundings): PodGroupUse | undefined {
  const name = pod.isOurs ? podGroupNameOf(pod) : undefined;
  if (name === undefined) return undefined;
  const key = `${pod.namespace}/${name}`;
  const [plugin, volcano] = [surroundings.get('podGroups', key), surroundings.get('volcanoPodGroups', key)];
  const group = pod.labels[podKeys.podGroupLabel] ? (plugin ?? volcano) : (volcano ?? plugin);
  if (group) return group.minMember > 1 ? { name, minMember: group.minMember } : undefined;
  if (pod.nodeName) return undefined;
  throw new Obstacle(`its PodGroup ${quote(name)} does not exist`);
}

function identityTags(pod: Pod, surroundings: Surroundings): StringMap {
  const tags = { [askTags.namespace]: pod.namespace, [askTags.podName]: pod.name };
  const requiredNode = requiredNodeOf(pod, surroundings);
  return {
    ...tags,
    creationTime: String(Math.floor(pod.createdAt / 1000)),
    ...(requiredNode && { [askTags.requiredNode]: requiredNode }),
  };
}

/** Annotations add to what the spec says, and can lift none of it. */
function withAnnotations(tags: StringMap, { annotations }: Pod): StringMap {
  const merged = { ...tags };
  for (const [key, text] of Object.entries(annotations).filter(([key]) => isFairleadKey(key))) {
    if (fromSpec.includes(key) || (key === askTagNames.tolerations && /[*=]/.test(text))) {
      throw new Obstacle(`the annotation ${key} says what belongs in the pod's spec or labels; move it there`);
    }
    merged[key] = allOf(merged[key], text.trim());
  }
  return merged;
}

/** A PodGroup names and sizes the gang, to which annotations such as `fairlead/gang-same` then apply. */
function withPodGroup(tags: StringMap, pod: Pod, surroundings: Surroundings): StringMap {
  const group = podGroupOf(pod, surroundings);
  if (group) return { ...tags, [askTagNames.gang]: group.name, [askTagNames.gangSize]: String(group.minMember) };
  return podGroupNameOf(pod) === undefined || askTagNames.gang in tags ? tags : withoutGang(tags);
}

function waitingTags(pod: Pod, volumes: VolumeNeeds, surroundings: Surroundings): CheckedTags {
  if (pod.obstacle) throw new Obstacle(pod.obstacle);
  if (volumes.obstacle) throw volumes.obstacle;
  if (Object.keys(pod.requests).length > limits.typesPerResource) {
    throw new Obstacle(`it requests more than ${limits.typesPerResource} types of resource`);
  }
  return checkedTags(() => {
    const constraints = { ...presenceTags(pod, volumes, surroundings), ...choiceTags(pod, volumes, surroundings) };
    return withPodGroup(
      withAnnotations({ ...identityTags(pod, surroundings), ...constraints }, pod),
      pod,
      surroundings,
    );
  });
}

/** For namespaces that are too many to list: to keep more pods away breaks no constraint. */
function repellingInAllNamespaces(pod: Pod): Pod {
  const terms = pod.affinity?.podAntiAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.map((term) =>
    term.namespaceSelector || term.namespaces ? { ...term, namespaceSelector: {} } : term,
  );
  return { ...pod, affinity: { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: terms } } };
}

/** A running pod takes its room whatever is wrong with it, so the tags that cannot be used are left out. */
function runningTags(pod: Pod, volumes: VolumeNeeds, surroundings: Surroundings): CheckedTags {
  const present = (seen: Pod): StringMap => ({
    ...identityTags(pod, surroundings),
    ...presenceTags(seen, volumes, surroundings),
  });
  const fewerAndFewer = [
    () => withPodGroup(withAnnotations(present(pod), pod), pod, surroundings),
    () => present(pod),
    () => present(repellingInAllNamespaces(pod)),
    () => present({ ...pod, affinity: undefined }),
    () => present({ ...pod, affinity: undefined, labels: {} }),
  ];
  for (const write of fewerAndFewer) {
    const checked = attempt(() => checkedTags(write));
    if (!(checked instanceof Obstacle)) return checked;
  }
  return checkedTags(() => identityTags(pod, surroundings));
}

function allowsPreemption({ annotations, priorityClassName }: Pod, surroundings: Surroundings): boolean {
  const own = annotations[podKeys.allowPreemption]?.trim().toLowerCase();
  if (own === 'true' || own === 'false') return own === 'true';
  const priorityClass = priorityClassName && surroundings.get('priorityClasses', priorityClassName);
  return priorityClass ? priorityClass.allowsPreemption : true;
}

/** Only a pod without a node can meet an obstacle. */
export function translatePod(pod: Pod, surroundings: Surroundings): PodAsk | Obstacle {
  return attempt(() => {
    const volumes = volumeNeedsOf(pod, surroundings);
    const allowPreemptSelf = allowsPreemption(pod, surroundings);
    const { tags, constraints } = (pod.nodeName ? runningTags : waitingTags)(pod, volumes, surroundings);
    return {
      tags: allowPreemptSelf ? tags : { ...tags, [askTagNames.preemptLast]: 'true' },
      constraints,
      resources: pod.claims.length === 0 ? pod.requests : { ...pod.requests, ...volumes.attachments },
      allowPreemptSelf,
      application: pod.isOurs ? applicationOf(pod, surroundings) : undefined,
      podGroup: podGroupOf(pod, surroundings),
      unboundClaims: volumes.unboundClaims,
    };
  });
}
