// The live applications, and which of them a pod joins.
import type { AddApplication, ResyncApplication } from '../../client/index.ts';
import { toWireResource } from '../../client/index.ts';
import { obtain } from '../../collections.ts';
import type { StringMap } from '../../protocol/values.ts';
import { type ApplicationIdentity, defaultUser, generatedName, type PodApplication } from '../translate/application.ts';
import type { TaskGroups } from '../translate/task-groups.ts';
import type { Application } from './ledger.ts';

/** The application's tags hold its identity, so that it is known again after a restart. */
const identityTags = {
  name: 'kubernetes.io/meta/applicationId',
  queue: 'kubernetes.io/meta/queue',
  gangOwner: 'kubernetes.io/meta/gangOwner',
} as const;

const nameKeyOf = ({ namespace, name }: ApplicationIdentity): string => `${namespace}/${name}`;

export const namespaceTagsText = (tags: StringMap): string =>
  JSON.stringify(Object.entries(tags).filter(([key]) => key.startsWith('namespace.')));

/** The pod that has created another, as a Spark driver creates its executors. The admission policy checks that it did. */
export interface Owner {
  readonly application: Application;
  /** The user name of its service account. */
  readonly account: string;
}

/**
 * Pods of one id share an application only if they agree on its queue and user, or else one pod could run on the
 * account and permissions of another. But a pod that names no user, or its owner's service account, belongs to
 * whoever started the owner.
 */
export function mayJoin(pod: ApplicationIdentity, application: Application, owner: Owner | undefined): boolean {
  if (nameKeyOf(pod) !== nameKeyOf(application)) return false;
  if (pod.name === generatedName(pod.namespace)) {
    return pod.queue === application.queue && pod.user === application.user && pod.gangOwner === application.gangOwner;
  }
  const followsOwner = owner?.application === application && (pod.user === defaultUser || pod.user === owner.account);
  const isSameUser = pod.user === application.user || followsOwner;
  return isSameUser && (pod.queue === '' || pod.queue === application.queue);
}

function placeholderTotal({ groups }: TaskGroups): AddApplication['placeholderAsk'] {
  const total = new Map<string, bigint>();
  for (const { resources, minMember } of groups) {
    for (const [type, amount] of Object.entries(resources)) {
      total.set(type, (total.get(type) ?? 0n) + BigInt(amount) * BigInt(minMember));
    }
  }
  return toWireResource(Object.fromEntries(total));
}

export function additionOf(id: string, pod: PodApplication): AddApplication {
  const { namespace, name, queue, user, groups, gangOwner, taskGroups } = pod;
  const identity = { [identityTags.name]: name, [identityTags.queue]: queue, [identityTags.gangOwner]: gangOwner };
  return {
    applicationID: id,
    queueName: queue,
    ugi: { user, groups },
    tags: {
      namespace,
      ...pod.namespaceTags,
      ...Object.fromEntries(Object.entries(identity).filter(([, text]) => text)),
    },
    ...(taskGroups && {
      placeholderAsk: placeholderTotal(taskGroups),
      gangSchedulingStyle: taskGroups.style,
      executionTimeoutMilliSeconds: taskGroups.timeoutMs,
    }),
  };
}

export class Applications {
  readonly byId = new Map<string, Application>();
  /** Their removal has not been answered, so a reply could still speak of them. */
  readonly leavingIds = new Set<string>();
  readonly #byName = new Map<string, Set<Application>>();

  has(application: Application): boolean {
    return this.byId.get(application.id) === application;
  }

  find(pod: ApplicationIdentity, owner: Owner | undefined): Application | undefined {
    if (owner && this.has(owner.application) && mayJoin(pod, owner.application, owner)) return owner.application;
    return [...(this.#byName.get(nameKeyOf(pod)) ?? [])].find((application) => mayJoin(pod, application, owner));
  }

  /** The pod's own id where that is free. Otherwise the namespace is added, and then a number. */
  freeId({ name, namespace }: ApplicationIdentity): string {
    const isTaken = (id: string): boolean => this.byId.has(id) || this.leavingIds.has(id);
    let id = name;
    for (let count = 1; isTaken(id); count++) id = `${name}.${namespace}${count > 1 ? `.${count}` : ''}`;
    return id;
  }

  add(id: string, identity: ApplicationIdentity, tags: StringMap): Application {
    const { namespace, name, queue, user, gangOwner } = identity;
    const application: Application = {
      ...{ id, namespace, name, queue, user, gangOwner },
      state: 'Unanswered',
      namespaceTags: namespaceTagsText(tags),
      bookings: new Set(),
      placeholders: new Set(),
      gangs: new Map(),
      followers: new Map(),
      signalled: new Set(),
    };
    this.byId.set(id, application);
    obtain(this.#byName, nameKeyOf(identity), () => new Set()).add(application);
    return application;
  }

  restore({ applicationID = '', ugi, tags = {}, state }: ResyncApplication): void {
    const identity = {
      namespace: tags.namespace ?? '',
      name: tags[identityTags.name] ?? '',
      queue: tags[identityTags.queue] ?? '',
      gangOwner: tags[identityTags.gangOwner] ?? '',
      user: ugi.user,
    };
    this.add(applicationID, identity, tags).state = state;
  }

  delete(application: Application): void {
    if (!this.has(application)) return;
    this.byId.delete(application.id);
    const namesakes = this.#byName.get(nameKeyOf(application));
    if (namesakes?.delete(application) && namesakes.size === 0) this.#byName.delete(nameKeyOf(application));
  }
}
