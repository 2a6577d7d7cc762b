// What `kubectl apply` needs to run the adapter.
import { dumpYaml } from '@kubernetes/client-node';
import { mutatingPolicies, userPolicy } from './admission.ts';
import { accountName, rbac } from './rbac.ts';

export interface ManifestOptions {
  readonly namespace: string;
  readonly rmID: string;
  readonly schedulerNames: readonly string[];
  readonly image: string;
  /** Those of `fairlead kubernetes` that say where the scheduler is. */
  readonly targetArguments: readonly string[];
  readonly roleArn?: string | undefined;
  readonly region?: string | undefined;
  /** The version of the API MutatingAdmissionPolicy, if those policies are wanted. */
  readonly mutatingVersion?: string | undefined;
}

const port = 9090;

function deployment({ namespace, rmID, schedulerNames, image, targetArguments, region }: ManifestOptions): object {
  const labels = { 'app.kubernetes.io/name': 'fairlead' };
  const names = schedulerNames.map((name) => `--scheduler-name=${name}`);
  const container = {
    name: 'fairlead',
    image,
    args: ['kubernetes', ...targetArguments, `--rm=${rmID}`, ...names, `--listen=0.0.0.0:${port}`],
    ...(region && { env: [{ name: 'AWS_REGION', value: region }] }),
    ports: [{ name: 'metrics', containerPort: port }],
    // Reading a large cluster keeps the process busy for seconds at a time.
    livenessProbe: { httpGet: { path: '/healthz', port }, timeoutSeconds: 10, failureThreshold: 6 },
    readinessProbe: { httpGet: { path: '/readyz', port }, timeoutSeconds: 10 },
    resources: { requests: { cpu: '500m', memory: '1Gi' }, limits: { memory: '4Gi' } },
    securityContext: { allowPrivilegeEscalation: false, readOnlyRootFilesystem: true, capabilities: { drop: ['ALL'] } },
  };
  const apart = {
    weight: 100,
    podAffinityTerm: { labelSelector: { matchLabels: labels }, topologyKey: 'kubernetes.io/hostname' },
  };
  const spec = {
    serviceAccountName: accountName,
    priorityClassName: 'system-cluster-critical',
    securityContext: { runAsNonRoot: true, runAsUser: 1000, seccompProfile: { type: 'RuntimeDefault' } },
    affinity: { podAntiAffinity: { preferredDuringSchedulingIgnoredDuringExecution: [apart] } },
    containers: [container],
  };
  // Without this label, YuniKorn's admission controller would give our own pods to us to schedule.
  const template = { metadata: { labels: { ...labels, app: 'yunikorn' } }, spec };
  return {
    apiVersion: 'apps/v1',
    kind: 'Deployment',
    metadata: { name: 'fairlead', namespace, labels },
    spec: { replicas: 2, selector: { matchLabels: labels }, template },
  };
}

export function manifests(options: ManifestOptions): string {
  const { namespace, rmID, roleArn, mutatingVersion, schedulerNames } = options;
  const annotations = roleArn && { annotations: { 'eks.amazonaws.com/role-arn': roleArn } };
  const objects = [
    { apiVersion: 'v1', kind: 'Namespace', metadata: { name: namespace } },
    { apiVersion: 'v1', kind: 'ServiceAccount', metadata: { name: accountName, namespace, ...annotations } },
    ...rbac(namespace, rmID),
    ...userPolicy(schedulerNames),
    ...(mutatingVersion ? mutatingPolicies(mutatingVersion, schedulerNames) : []),
    deployment(options),
  ];
  const hint =
    '# Add --mutating for the policies that send chosen namespaces to Fairlead and write user.info into pods.\n';
  const documents = objects.map((object) => dumpYaml(object, { noRefs: true, lineWidth: 120 }));
  return (mutatingVersion ? '' : hint) + documents.join('---\n');
}
