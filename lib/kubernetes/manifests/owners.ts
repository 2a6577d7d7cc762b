// Admission rules for what a pod says of its owner. Anyone can write an owner reference, and only the API server knows who did.
import { applicationLabels, daemonLabel, podKeys } from '../translate/names.ts';

interface Writers {
  /** CEL for whether the writer is one of Kubernetes' controllers. */
  readonly isController: string;
  /** CEL for whether the writer may name any user. */
  readonly mayVouch: string;
}

const accountPrefix = "('system:serviceaccount:' + request.namespace + ':')";
const hasLabel = (pod: string, key: string): string => `${pod}.metadata.?labels[?'${key}'].hasValue()`;
const annotation = (pod: string, key: string): string => `${pod}.metadata.?annotations[?'${key}'].orValue('')`;
const ownersOf = (pod: string, kind: string): string =>
  `${pod}.metadata.?ownerReferences.orValue([]).filter(owner, owner.kind == '${kind}').map(owner, owner.uid)`;

/** The owner reference would not do as proof: the DaemonSet controller adds it to any pod that its selector matches. */
function daemonRule({ isController, mayVouch }: Writers): object {
  const isMadeForDaemonSet = `(${isController}) && size(${ownersOf('object', 'DaemonSet')}) > 0`;
  const isGenuine = `oldObject == null ? ${isMadeForDaemonSet} : ${hasLabel('oldObject', daemonLabel)}`;
  return {
    expression: `!variables.mayBeOurs || !${hasLabel('object', daemonLabel)} || (${isGenuine}) || ${mayVouch}`,
    message: `the label ${daemonLabel} marks the pods that a DaemonSet has made; leave it out`,
    reason: 'Forbidden',
  };
}

/** The uids of the pods whose user this one could take on. It must cover all that `mayJoin` lets join an owner. */
function parentsOf(pod: string): string {
  const claim = annotation(pod, podKeys.userInfo);
  const isAnonymous = `${claim} == '' || ${claim}.contains(${accountPrefix})`;
  const namesApplication = [
    `${annotation(pod, podKeys.applicationId)} != ''`,
    ...[podKeys.applicationId, ...applicationLabels].map((key) => hasLabel(pod, key)),
  ].join(' || ');
  return `((${isAnonymous}) && (${namesApplication}) ? ${ownersOf(pod, 'Pod')} : [])`;
}

/**
 * Whoever may create a pod can run it under any service account of the namespace, but its token names that pod. A token
 * that names no pod has to be taken on trust, since a policy cannot look up the owner's service account.
 */
function parentRule({ mayVouch }: Writers): object {
  const writerPods = "request.userInfo.?extra[?'authentication.kubernetes.io/pod-uid'].orValue([])";
  const isWriter = `request.userInfo.username.startsWith(${accountPrefix}) && ${writerPods}.all(writer, writer == uid)`;
  const isUnchanged = `oldObject != null && uid in ${parentsOf('oldObject')}`;
  return {
    expression: `!variables.mayBeOurs || ${parentsOf('object')}.all(uid, (${isUnchanged}) || (${isWriter})) || ${mayVouch}`,
    message: `this pod would run as the user of the pod that owns it, so only that pod may write it; remove the owner reference, or name yourself in the annotation ${podKeys.userInfo}`,
    reason: 'Forbidden',
  };
}

export function ownerRules(
  schedulerNames: readonly string[],
  writers: Writers,
): { variables: object[]; validations: object[] } {
  // Installations with other scheduler names share the policy, so only kube-scheduler's pods are left alone.
  const name = 'object.spec.schedulerName';
  const mayBeOurs = `request.kind.kind == 'Pod' && (${name} != 'default-scheduler' || ${name} in ${JSON.stringify(schedulerNames)})`;
  return {
    variables: [{ name: 'mayBeOurs', expression: mayBeOurs }],
    validations: [daemonRule(writers), parentRule(writers)],
  };
}
