import { setFlagsFromString } from 'node:v8';

/**
 * Running jobs takes many small calls through much code, with no hot spot. V8 would spend a sixth of the processor on
 * optimising it all, and win little of that back, so this makes a function run ten times as long first. It holds for the
 * whole process. Call it once the code is loaded: Node cannot use its own code cache after a flag has changed.
 */
export function optimiseLater(): void {
  const isBeforeNode22 = Number.parseInt(process.versions.v8, 10) < 12;
  setFlagsFromString(isBeforeNode22 ? '--interrupt-budget=700000' : '--invocation-count-for-turbofan=30000');
}
