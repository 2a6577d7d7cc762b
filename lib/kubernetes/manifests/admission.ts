// The admission policies. They run inside the API server, so there is no webhook to keep up.
import { podKeys, userPolicyName } from '../translate/names.ts';
import { ownerRules } from './owners.ts';

const group = 'admissionregistration.k8s.io';
const key = `'${podKeys.userInfo}'`;

/** Those who hold this permission, as cluster administrators do, may name any user. */
export const vouching = { apiGroups: ['fairlead.io'], resources: ['users'], verbs: ['vouch'] } as const;
const routedNamespaceLabel = 'fairlead/schedule';

const rule = (apiGroup: string, operations: string[], ...resources: string[]): object => ({
  apiGroups: [apiGroup],
  apiVersions: ['v1'],
  operations,
  resources,
});

const writes = ['CREATE', 'UPDATE'];
const appsWorkloads = ['deployments', 'replicasets', 'statefulsets', 'daemonsets'];

/** The annotation on a pod, or on a workload's template of pods; empty if there is none. */
const annotationOf = (object: string): string =>
  `(request.resource.resource == 'cronjobs' ? ${object}.spec.jobTemplate.spec.?template` +
  ` : request.resource.resource in ['pods', 'bindings'] ? optional.of(${object}) : ${object}.spec.?template)` +
  `.?metadata.?annotations[?${key}].orValue('')`;

/** Kubernetes' controllers copy a template, which was checked when it was written. */
const isController =
  "request.userInfo.username.startsWith('system:serviceaccount:kube-system:')" +
  " || request.userInfo.username == 'system:kube-controller-manager'";

// CEL cannot parse JSON, so the annotation must have a plain form that a regular expression reads as JSON would.
const text = String.raw`"[^"\\\[\]]*"`;
const user = String.raw`"user"\s*:\s*${text}`;
const groups = String.raw`"groups"\s*:\s*\[\s*(${text}\s*(,\s*${text}\s*)*)?\]`;
const form = String.raw`^\s*\{\s*(${user}(\s*,\s*${groups})?|${groups}\s*,\s*${user})\s*\}\s*$`;

export function userPolicy(schedulerNames: readonly string[]): object[] {
  const isOwn = [
    `variables.claim.matches(r'${form}')`,
    `variables.claim.find(r'${user}').split('"')[3] == request.userInfo.username`,
    String.raw`variables.claim.find(r'\[[^\]]*\]').findAll(r'${text}').all(name, name.split('"')[1] in request.userInfo.groups)`,
  ].join(' && ');
  const mayVouch = `authorizer.group('${vouching.apiGroups[0]}').resource('${vouching.resources[0]}').namespace(request.namespace).check('${vouching.verbs[0]}').allowed()`;
  const owners = ownerRules(schedulerNames, { isController, mayVouch });
  const metadata = { name: userPolicyName };
  const spec = {
    failurePolicy: 'Fail',
    matchConstraints: {
      resourceRules: [
        // A write to a pod's status, and a binding, can set annotations too.
        rule('', writes, 'pods', 'pods/status', 'pods/binding', 'bindings', 'replicationcontrollers'),
        rule('apps', writes, ...appsWorkloads),
        rule('batch', writes, 'jobs', 'cronjobs'),
      ],
    },
    variables: [
      { name: 'claim', expression: annotationOf('object') },
      { name: 'before', expression: `oldObject == null ? '' : ${annotationOf('oldObject')}` },
      ...owners.variables,
    ],
    validations: [
      {
        expression: `variables.claim == '' || variables.claim == variables.before || ${isController} || (${isOwn}) || ${mayVouch}`,
        messageExpression: `'the annotation ${podKeys.userInfo} must name you and only your own groups, as in {"user":"' + request.userInfo.username + '"}'`,
        reason: 'Forbidden',
      },
      ...owners.validations,
    ],
  };
  return [
    { apiVersion: `${group}/v1`, kind: 'ValidatingAdmissionPolicy', metadata, spec },
    {
      apiVersion: `${group}/v1`,
      kind: 'ValidatingAdmissionPolicyBinding',
      metadata,
      spec: { policyName: userPolicyName, validationActions: ['Deny'] },
    },
  ];
}

function mutation(version: string, name: string, fields: object, expression: string): object[] {
  const apiVersion = `${group}/${version}`;
  const metadata = { name, labels: { 'app.kubernetes.io/name': 'fairlead' } };
  const mutations = [{ patchType: 'ApplyConfiguration', applyConfiguration: { expression } }];
  const spec = { failurePolicy: 'Fail', reinvocationPolicy: 'IfNeeded', ...fields, mutations };
  return [
    { apiVersion, kind: 'MutatingAdmissionPolicy', metadata, spec },
    { apiVersion, kind: 'MutatingAdmissionPolicyBinding', metadata, spec: { policyName: name } },
  ];
}

/** Writes the creator's name into pods and templates that are for us and have none. */
function stamps(version: string, schedulerNames: readonly string[]): object[] {
  const claim = `'{"user":' + strings.quote(request.userInfo.username) + ',"groups":[' + request.userInfo.groups.map(name, strings.quote(name)).join(',') + ']}'`;
  const targets = [
    { name: 'pods', path: [], resourceRules: [rule('', ['CREATE'], 'pods')] },
    {
      name: 'workloads',
      path: ['spec', 'template'],
      resourceRules: [rule('apps', ['CREATE'], ...appsWorkloads), rule('batch', ['CREATE'], 'jobs')],
    },
    {
      name: 'cronjobs',
      path: ['spec', 'jobTemplate', 'spec', 'template'],
      resourceRules: [rule('batch', ['CREATE'], 'cronjobs')],
    },
  ];
  return targets.flatMap(({ name, path, resourceRules }) => {
    const pod = ['object', ...path].join('.');
    const patch = [...path, 'metadata'].reduceRight(
      (inner, field, depth, all) => `${['Object', ...all.slice(0, depth)].join('.')}{${field}: ${inner}}`,
      `${['Object', ...path, 'metadata'].join('.')}{annotations: {${key}: ${claim}}}`,
    );
    const matchConditions = [
      { name: 'unnamed', expression: `!${pod}.?metadata.?annotations[?${key}].hasValue()` },
      { name: 'not-a-controller', expression: `!(${isController})` },
    ];
    const isOurs = `${pod}.spec.schedulerName in ${JSON.stringify(schedulerNames)}`;
    const isRouted = `namespaceObject.metadata.?labels[?'${routedNamespaceLabel}'].orValue('') == 'true'`;
    const fields = { matchConstraints: { resourceRules }, matchConditions };
    return mutation(version, `fairlead-name-user-${name}`, fields, `${isOurs} || ${isRouted} ? ${patch} : Object{}`);
  });
}

/** They need the API MutatingAdmissionPolicy, which not every cluster serves. */
export function mutatingPolicies(version: string, schedulerNames: readonly string[]): object[] {
  const routing = {
    matchConstraints: {
      namespaceSelector: { matchLabels: { [routedNamespaceLabel]: 'true' } },
      resourceRules: [rule('', ['CREATE'], 'pods')],
    },
    matchConditions: [{ name: 'no-choice-made', expression: "object.spec.schedulerName == 'default-scheduler'" }],
  };
  const route = `Object{spec: Object.spec{schedulerName: '${schedulerNames[0]}'}}`;
  return [...mutation(version, 'fairlead-route-pods', routing, route), ...stamps(version, schedulerNames)];
}
