// All that a link can point at lives in the URL's fragment, such as `#/nodes?cluster=gpus&node=n1`.

export const views = {
  overview: 'Overview',
  queues: 'Queues',
  nodes: 'Nodes',
  applications: 'Applications',
  jobs: 'Jobs',
  demand: 'Demand',
  accounting: 'Accounting',
  events: 'Events',
} as const;

export type View = keyof typeof views;

/** `open` names the item in the detail panel. */
const keys = ['cluster', 'partition', 'resource', 'search', 'show', 'group', 'queue', 'open'] as const;

export type Choices = { readonly [Key in (typeof keys)[number]]?: string | undefined };
export type Route = Choices & { readonly view: View };

const isView = (name: string): name is View => Object.hasOwn(views, name);

export function parseRoute(hash: string): Route {
  const [, name = '', query] = /^#?\/?([^?]*)\??(.*)$/s.exec(hash) ?? [];
  const parameters = new URLSearchParams(query);
  const choices = keys.flatMap((key) => (parameters.get(key) ? [[key, parameters.get(key)]] : []));
  return { ...Object.fromEntries(choices), view: isView(name) ? name : 'overview' };
}

export function formatRoute(route: Route): string {
  const query = String(new URLSearchParams(keys.flatMap((key) => (route[key] ? [[key, route[key]]] : []))));
  return `#/${route.view}${query && `?${query}`}`;
}

/** Another view of the same cluster, partition and resource. */
export function linkTo({ cluster, partition, resource }: Route, view: View, choices: Choices = {}): string {
  return formatRoute({ cluster, partition, resource, view, ...choices });
}

/** The same view with one item open, or none. */
export function linkOpening(route: Route, open: string | undefined): string {
  return formatRoute({ ...route, open });
}
