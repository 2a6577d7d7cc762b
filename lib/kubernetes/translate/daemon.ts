// Whether a pod is a DaemonSet's, which lets it evict other work from its node and never be a victim.
import { daemonLabel } from './names.ts';
import { Obstacle } from './obstacle.ts';
import type { Pod } from './pod.ts';
import type { Surroundings } from './surroundings.ts';

function isDaemon({ isOurs, controller, labels, namespace, nodeName }: Pod, surroundings: Surroundings): boolean {
  if (!isOurs || controller?.kind !== 'DaemonSet' || !(daemonLabel in labels)) return false;
  if (surroundings.get('daemonSets', `${namespace}/${controller.uid}`)) return true;
  if (nodeName) return false;
  // DaemonSets have a watch of their own, which may be a moment behind.
  throw new Obstacle(`its DaemonSet has not been seen in namespace ${namespace}`);
}

/** The DaemonSet controller pins each of its pods by the node's name. Only a waiting pod can meet an `Obstacle`. */
export function requiredNodeOf(pod: Pod, surroundings: Surroundings): string | undefined {
  if (!isDaemon(pod, surroundings)) return undefined;
  const terms = pod.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms ?? [];
  const names = terms.map(({ matchFields }) => matchFields?.find(({ operator }) => operator === 'In')?.values?.[0]);
  return pod.nodeName ?? (new Set(names).size === 1 ? names[0] : undefined);
}
