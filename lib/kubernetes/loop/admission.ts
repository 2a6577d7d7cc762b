// Adds an application when its first pod comes, and removes those that the scheduler would never complete by itself.
import { randomUUID } from 'node:crypto';
import type { PodApplication } from '../translate/application.ts';
import type { PodAsk } from '../translate/ask.ts';
import { Obstacle } from '../translate/obstacle.ts';
import type { PodState } from '../view/cluster-view.ts';
import { placeholdersOf } from './allocations.ts';
import { type Applications, additionOf, mayJoin, namespaceTagsText, type Owner } from './applications.ts';
import type { Context } from './context.ts';
import type { Application, Ledger } from './ledger.ts';
import type { Outbox } from './outbox.ts';
import type { Refusals } from './refusals.ts';

interface Parts {
  readonly ledger: Ledger;
  readonly applications: Applications;
  readonly refusals: Refusals;
}

/**
 * A gang that is submitted under the id of one that has just ended needs placeholders of its own. So does one whose
 * application was added by a predecessor that died before it could ask for them.
 */
function lacksPlaceholders(application: Application, { taskGroups, gangOwner }: PodApplication): boolean {
  if (!taskGroups || application.bookings.size > 0) return false;
  return gangOwner !== application.gangOwner || (application.state === 'New' && application.placeholders.size === 0);
}

export class Admission {
  readonly #context: Context;
  readonly #parts: Parts;
  readonly #emptied = new Set<Application>();
  readonly #changedNamespaces = new Set<string>();

  constructor(context: Context, parts: Parts) {
    this.#context = context;
    this.#parts = parts;
  }

  isLive(application: Application): boolean {
    return this.#parts.applications.has(application);
  }

  /** Whether a waiting pod still belongs where it was asked for. Its labels may have been edited. */
  suits(state: PodState, application: Application): boolean {
    const { ask } = state;
    if (ask instanceof Obstacle || !ask.application) return false;
    return mayJoin(ask.application, application, this.#ownerOf(state));
  }

  /** The pod's application, or why it has none. Undefined means that the pod will be reconsidered in a moment. */
  applicationFor(state: PodState, ask: PodAsk, outbox: Outbox): Application | string | undefined {
    const { applications, refusals } = this.#parts;
    const { pod } = state;
    const wanted = ask.application;
    if (!wanted) return undefined;
    const found = applications.find(wanted, this.#ownerOf(state));
    if (found && !lacksPlaceholders(found, wanted)) {
      // An edit of its namespace that came while it had no pods has not been passed on.
      if (found.bookings.size === 0 && found.namespaceTags !== namespaceTagsText(wanted.namespaceTags))
        this.noteNamespace(found.namespace);
      return found;
    }
    const refusal = refusals.reasonFor(wanted, pod.uid);
    if (refusal !== undefined) return refusal;
    // An application that has run out of pods gives way to a new one that wants its id.
    const before = found ?? applications.byId.get(wanted.name);
    if (before?.bookings.size === 0 && before.state !== 'Unanswered') this.#remove(before, outbox);
    if (applications.leavingIds.has(wanted.name) && !pod.nodeName) {
      this.#context.reconsider(pod.uid);
      return undefined;
    }
    const application = applications.add(applications.freeId(wanted), wanted, wanted.namespaceTags);
    const onRejected = (reason: string): void => {
      applications.delete(application);
      refusals.add(wanted, reason);
    };
    outbox.additions.push({ request: additionOf(application.id, wanted), onRejected });
    outbox.whenSettled.push(() => {
      if (application.state === 'Unanswered') application.state = 'New';
      if (application.bookings.size === 0) this.noteEmpty(application);
      this.#context.reconsider(pod.uid);
    });
    for (const request of placeholdersOf(application, pod, ask)) {
      application.placeholders.add(request.allocationKey);
      outbox.waiting.push({ request, onRejected: () => application.placeholders.delete(request.allocationKey) });
    }
    return application;
  }

  noteNamespace(name: string): void {
    this.#changedNamespaces.add(name);
  }

  noteEmpty(application: Application): void {
    this.#emptied.add(application);
  }

  /** An application that never got an ask, or that has only placeholders left, would stay for ever or hold their room. */
  removeAbandoned(outbox: Outbox): void {
    for (const application of this.#emptied) {
      const { bookings, placeholders, state } = application;
      if (bookings.size === 0 && (state === 'New' || placeholders.size > 0)) this.#remove(application, outbox);
    }
    this.#emptied.clear();
  }

  /**
   * A dynamic queue takes its quota from each application that enters it. So that an edited namespace does not have to
   * wait for its next application, one enters beside each that has the old quota, and leaves at once.
   */
  refreshQuotas(outbox: Outbox): void {
    const namespaces = new Set(this.#changedNamespaces);
    this.#changedNamespaces.clear();
    const { applications } = this.#parts;
    const refreshed = new Set<string>();
    for (const application of namespaces.size > 0 ? applications.byId.values() : []) {
      const [booking] = namespaces.has(application.namespace) ? application.bookings : [];
      const ask = booking && this.#context.view.pods.get(booking.uid)?.ask;
      const wanted = ask instanceof Obstacle ? undefined : ask?.application;
      if (!wanted || namespaceTagsText(wanted.namespaceTags) === application.namespaceTags) continue;
      application.namespaceTags = namespaceTagsText(wanted.namespaceTags);
      const { namespace, queue, user } = application;
      const route = JSON.stringify([namespace, queue, user]);
      if (refreshed.has(route)) continue;
      refreshed.add(route);
      const id = `quota-of-${namespace}-${randomUUID()}`;
      outbox.additions.push({ request: additionOf(id, { ...wanted, name: id, queue, user, taskGroups: undefined }) });
      outbox.removals.push(id);
    }
  }

  #ownerOf({ pod: { controller } }: PodState): Owner | undefined {
    if (controller?.kind !== 'Pod') return undefined;
    const application = this.#parts.ledger.bookings.get(controller.uid)?.application;
    const owner = this.#context.view.pods.get(controller.uid)?.pod;
    if (!application || !owner) return undefined;
    return { application, account: `system:serviceaccount:${owner.namespace}:${owner.serviceAccount}` };
  }

  #remove(application: Application, outbox: Outbox): void {
    const { applications } = this.#parts;
    if (!applications.has(application)) return;
    applications.delete(application);
    applications.leavingIds.add(application.id);
    outbox.removals.push(application.id);
    outbox.whenSettled.push(() => applications.leavingIds.delete(application.id));
  }
}
