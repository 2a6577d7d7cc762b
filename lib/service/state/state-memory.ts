import { Replica } from '../../store/replica.ts';
import { Trials } from '../../store/trials.ts';
import type { Runtime } from '../runtime.ts';
import { StateModel } from './state-model.ts';

/** What a warm function keeps of one cluster's state. */
export class StateMemory {
  readonly replica: Replica<StateModel>;
  readonly trials = new Trials();

  constructor({ settings }: Runtime, rmID: string) {
    this.replica = new Replica(() => new StateModel({ rmID, eventTypes: settings.eventTypes }));
  }
}
