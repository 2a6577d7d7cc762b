// Finds `queues.yaml` in Kubernetes manifests, which is where YuniKorn's users keep it.
import type { Problems } from './problems.ts';
import type { YamlNode, YamlScalar } from './yaml-tree.ts';

function child(node: YamlNode | undefined, key: string): YamlNode | undefined {
  return node?.kind === 'mapping' ? node.entries.get(key)?.value : undefined;
}

function textAt(node: YamlNode | undefined, key: string): string | undefined {
  const value = child(node, key);
  return value?.kind === 'text' ? value.text : undefined;
}

/** Undefined if the documents are not Kubernetes manifests. */
export function findInConfigMap(documents: readonly YamlNode[], problems: Problems): YamlScalar | undefined {
  const [first] = documents;
  if (child(first, 'kind') === undefined && child(child(first, 'data'), 'queues.yaml') === undefined) return undefined;
  const holders = documents
    .flatMap((document) => {
      const items = child(document, 'items');
      return items?.kind === 'list' ? items.items : [document];
    })
    .filter((manifest) => (textAt(manifest, 'kind') ?? 'ConfigMap') === 'ConfigMap')
    .filter((manifest) => child(child(manifest, 'data'), 'queues.yaml'));
  // YuniKorn lays the ConfigMap yunikorn-configs over yunikorn-defaults.
  const overriding = holders.filter((manifest) => textAt(child(manifest, 'metadata'), 'name') !== 'yunikorn-defaults');
  const [holder, rival] = overriding.length > 0 ? overriding : holders;
  if (holder && rival) {
    problems.stop(rival.line, `this ConfigMap holds a queues.yaml, as does the one on line ${holder.line}; keep one`);
  }
  const held = child(child(holder, 'data'), 'queues.yaml');
  if (held === undefined) {
    problems.stop(
      first?.line,
      'no ConfigMap here has the key queues.yaml under data; add it, or give that file itself',
    );
  }
  if (held.kind !== 'text')
    problems.stop(held.line, 'queues.yaml must be text; write "queues.yaml: |" above the indented file');
  return held;
}
