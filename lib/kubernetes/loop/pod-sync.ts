// Makes what the scheduler holds for a pod agree with the pod. It looks only at how things stand, never at what has
// happened, so a start after a crash is the ordinary case with every pod changed.
import { isDeepStrictEqual } from 'node:util';
import { askTagNames } from '../../protocol/constraints.ts';
import { relabelled } from '../../protocol/relations/tags.ts';
import type { StringMap } from '../../protocol/values.ts';
import { type PodAsk, withoutGang } from '../translate/ask.ts';
import { askTags, podKeys } from '../translate/names.ts';
import { Obstacle } from '../translate/obstacle.ts';
import type { PodState } from '../view/cluster-view.ts';
import type { Admission } from './admission.ts';
import { allocationOf, gangTags, releaseOf } from './allocations.ts';
import type { Binder } from './binder.ts';
import type { Context } from './context.ts';
import type { Evictor } from './evictor.ts';
import type { Explainer } from './explainer.ts';
import { type Application, type Booking, isSpared, type Ledger, sparedKeyOf } from './ledger.ts';
import type { NodeSync } from './node-sync.ts';
import type { Notices } from './notices.ts';
import type { Outbox } from './outbox.ts';
import type { Retries } from './retries.ts';

export interface Parts {
  readonly ledger: Ledger;
  readonly admission: Admission;
  readonly nodes: NodeSync;
  readonly binder: Binder;
  readonly evictor: Evictor;
  readonly explainer: Explainer;
  readonly notices: Notices;
  readonly retries: Retries;
}

/** A pod that starts with a node can be booked before its DaemonSet is seen, and an update cannot add a required node. */
function lacksRequiredNode({ application, release, tags }: Booking, ask: PodState['ask']): boolean {
  if (!application || release || ask instanceof Obstacle) return false;
  return askTags.requiredNode in ask.tags && !(askTags.requiredNode in tags);
}

export class PodSync {
  readonly #context: Context;
  readonly #parts: Parts;
  /** Their release has not been answered. A new ask under the same key could be taken for the old one until then. */
  readonly #leaving = new Set<string>();

  constructor(context: Context, parts: Parts) {
    this.#context = context;
    this.#parts = parts;
  }

  reconcile(uid: string, outbox: Outbox): void {
    if (this.#leaving.has(uid)) return;
    const state = this.#context.view.pods.get(uid);
    const booking = this.#parts.ledger.bookings.get(uid);
    if (!state || state.pod.nodeName) this.#parts.notices.forget(uid);
    if (!state) this.release(booking, outbox);
    else if (state.pod.nodeName) this.#syncRunning(state, booking, outbox);
    else if (!state.assumedNode) this.#syncWaiting(state, booking, outbox);
  }

  release(booking: Booking | undefined, outbox: Outbox): void {
    if (!booking) return;
    const { uid } = booking;
    this.forget(booking);
    outbox.releases.push(releaseOf(booking));
    this.#leaving.add(uid);
    outbox.whenSettled.push(() => {
      this.#leaving.delete(uid);
      // A pod that was booked anew may have gone meanwhile.
      if (this.#context.view.pods.has(uid) || this.#parts.ledger.bookings.has(uid)) this.#context.reconsider(uid);
    });
  }

  /** The scheduler does not hold the booking, or is about not to. */
  forget(booking: Booking): void {
    const { application, tags } = booking;
    this.#parts.ledger.delete(booking);
    if (application?.bookings.size === 0) this.#parts.admission.noteEmpty(application);
    const gang = tags[askTagNames.gang] ?? booking.follows;
    if (application && gang !== undefined) this.#context.view.touchGroup(application.namespace, gang);
  }

  #syncWaiting(state: PodState, booking: Booking | undefined, outbox: Outbox): void {
    const { admission, binder, notices, retries } = this.#parts;
    const { pod, ask } = state;
    const isHeld = pod.isGated || pod.deleteBy !== undefined || retries.isPaused(state);
    if (ask instanceof Obstacle && !isHeld) notices.held(state, ask.message);
    if (ask instanceof Obstacle || isHeld || booking?.release) {
      this.release(booking, outbox);
    } else if (booking?.nodeID !== undefined) {
      binder.bind(state, booking);
    } else if (booking) {
      const tags =
        booking.application &&
        admission.suits(state, booking.application) &&
        this.#tagsOf(state, ask, booking.application, booking);
      if (!isDeepStrictEqual([tags, ask.resources], [booking.tags, booking.resources])) this.release(booking, outbox);
    } else {
      this.#ask(state, ask, outbox);
    }
  }

  #ask(state: PodState, ask: PodAsk, outbox: Outbox): void {
    const { admission, notices, explainer } = this.#parts;
    const application = admission.applicationFor(state, ask, outbox);
    if (typeof application === 'string') notices.held(state, application);
    if (typeof application !== 'object') return;
    const tags = this.#tagsOf(state, ask, application, undefined);
    if (tags) {
      this.#book(state, ask, { application, tags, key: state.pod.uid }, outbox);
      explainer.expect(application);
    } else {
      notices.held(state, `it waits for the first ${ask.podGroup?.minMember} pods of PodGroup ${ask.podGroup?.name}`);
    }
  }

  #tagsOf(
    { pod }: PodState,
    ask: PodAsk,
    application: Application,
    booking: Booking | undefined,
  ): StringMap | undefined {
    if (!ask.podGroup) return ask.tags;
    if (this.#context.view.hasGroupRun(pod)) return withoutGang(ask.tags);
    const gang = gangTags(ask, application, booking);
    return gang && { ...(gang[askTagNames.gang] === undefined ? withoutGang(ask.tags) : ask.tags), ...gang };
  }

  #syncRunning(state: PodState, booking: Booking | undefined, outbox: Outbox): void {
    const { admission, evictor, nodes, retries } = this.#parts;
    const { pod, ask } = state;
    if (booking && (booking.nodeID !== pod.nodeName || lacksRequiredNode(booking, ask))) this.release(booking, outbox);
    if (ask instanceof Obstacle || this.#leaving.has(pod.uid) || !nodes.isKnown(pod.nodeName)) return;
    const key = evictor.spares(state, booking) ? sparedKeyOf(pod.uid) : pod.uid;
    // A pod that no queue will take is booked as foreign, so that it still takes its room.
    const mayJoin = ask.application && !booking?.application && !retries.isPaused(state);
    const found = mayJoin ? admission.applicationFor(state, ask, outbox) : booking?.application;
    const application = typeof found === 'object' ? found : undefined;
    if (booking?.key === key && booking.application === application) {
      this.#update(state, ask, booking, outbox);
      this.#noteFollower(state, ask, booking);
      if (booking.release || isSpared(booking)) evictor.follow(state, booking);
      return;
    }
    // A foreign allocation is given up only for an application that is known to be accepted.
    if (booking && application?.state === 'Unanswered' && !booking.application) {
      this.#context.reconsider(pod.uid);
      return;
    }
    this.release(booking, outbox);
    this.#book(state, ask, { application, key, tags: this.#runningTags(state, ask, application, key) }, outbox);
  }

  #runningTags(state: PodState, ask: PodAsk, application: Application | undefined, key: string): StringMap {
    const { uid, nodeName = '', isStatic } = state.pod;
    if (!application) return { ...withoutGang(ask.tags), foreign: isStatic ? 'static' : 'default' };
    // Work with a required node is never a victim.
    if (key !== uid) return { ...withoutGang(ask.tags), [askTags.requiredNode]: nodeName };
    return this.#tagsOf(state, ask, application, undefined) ?? withoutGang(ask.tags);
  }

  #noteFollower({ pod }: PodState, { podGroup }: PodAsk, booking: Booking): void {
    if (!podGroup || !pod.nodeName) return;
    if (this.#parts.ledger.addFollower(booking, podGroup.name))
      this.#context.view.touchGroup(pod.namespace, podGroup.name);
  }

  /** Sending a known key again changes its size and labels. */
  #update({ pod }: PodState, ask: PodAsk, booking: Booking, outbox: Outbox): void {
    const tags = relabelled(booking.tags, ask.tags);
    if (!tags && isDeepStrictEqual(ask.resources, booking.resources)) return;
    booking.tags = tags ?? booking.tags;
    booking.resources = ask.resources;
    outbox.running.push({ request: allocationOf(booking, pod, ask) });
  }

  #book(state: PodState, ask: PodAsk, fields: Pick<Booking, 'application' | 'key' | 'tags'>, outbox: Outbox): void {
    const { pod } = state;
    const { application } = fields;
    const booking = { ...fields, uid: pod.uid, resources: ask.resources, nodeID: pod.nodeName };
    const request = {
      ...allocationOf(booking, pod, ask),
      taskGroupName: (!pod.nodeName && pod.annotations[podKeys.taskGroupName]?.trim()) || undefined,
      originator: application?.bookings.size === 0 || undefined,
    };
    this.#parts.ledger.add(booking);
    this.#noteFollower(state, ask, booking);
    const onRejected = (reason: string): void => this.#rejected(state, booking, reason);
    (pod.nodeName ? outbox.running : outbox.waiting).push({ request, onRejected });
  }

  #rejected(state: PodState, booking: Booking, reason: string): void {
    const { ledger, admission, notices, retries } = this.#parts;
    const { telemetry, reconsider } = this.#context;
    if (!ledger.has(booking)) return;
    this.forget(booking);
    const { application } = booking;
    const { namespace, name, nodeName } = state.pod;
    // The application was rejected too, or has just ended.
    if (application && !admission.isLive(application)) {
      reconsider(booking.uid);
      return;
    }
    telemetry.warn('the scheduler rejected a pod', `${namespace}/${name}: ${reason}`);
    if (!nodeName) notices.held(state, reason);
    // A foreign allocation is rejected when its node has gone, and is sent again if that comes back.
    if (application) retries.pause(state, { maxMs: 60_000 });
  }
}
