// Whoever reads a task's output in a file has no log to say why it breaks off.
import { closeSync, openSync } from 'node:fs';
import { fillPattern, type PatternValues, type StopCause } from '../output-files.ts';
import type { TaskOutcome } from '../requests.ts';
import type { Runtime, TaskSpec } from './runtime/runtime.ts';
import { within } from './within.ts';

const ownNotes = {
  timeout: '[fairlead: attempt {attempt} timed out at {time}]',
  memory: '[fairlead: attempt {attempt} ran out of memory at {time}]',
  preempted: '[fairlead: attempt {attempt} was preempted at {time}]',
  halted: '[fairlead: attempt {attempt} was stopped at {time}]',
} as const;
/** The file may be a pipe that nobody reads. */
const patienceMs = 3000;

/** Undefined if the task ended by itself, or was lost, after which the file may be the next attempt's. */
export function stopCauseOf(outcome: TaskOutcome, asked: StopCause | undefined): StopCause | undefined {
  if (outcome.kind === 'stopped' || outcome.kind === 'evicted') return asked ?? 'halted';
  return outcome.kind === 'exited' && outcome.cause !== 'signal' ? outcome.cause : undefined;
}

/** Through a process of the task's user, who may have put a link in the file's place. */
export async function appendStopNote(
  runtime: Runtime,
  spec: TaskSpec,
  cause: StopCause,
  values: PatternValues,
): Promise<void> {
  const { directory, output: { stderr, stopNotes } = {} } = spec.launch;
  if (stderr === undefined) return;
  const command = [
    '/bin/sh',
    '-c',
    'printf "%s\\n" "$1"',
    'sh',
    fillPattern(stopNotes?.[cause] ?? ownNotes[cause], values),
  ];
  const launch = { command, directory, env: {}, output: { stdout: stderr, append: true } };
  const nothing = openSync('/dev/null', 'r+');
  const stdio = { stdin: nothing, stdout: nothing, stderr: nothing };
  const writer = await runtime
    .start({ ...spec, launch, env: {}, stdio, booking: { vcore: spec.booking.vcore }, onScratch: () => {} })
    .finally(() => closeSync(nothing));
  await within(patienceMs, Promise.allSettled([writer.exited]));
  await writer.stop(0);
  await writer.reap();
}
