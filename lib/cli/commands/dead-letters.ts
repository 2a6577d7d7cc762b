import type { Command } from 'commander';
import { describeError } from '../../client/errors.ts';
import { RequestSender } from '../../client/sender.ts';
import { counted } from '../../counted.ts';
import { addExamples, type ClusterOptions } from '../cluster.ts';
import { type DeadLetter, DeadLetterQueue } from '../dead-letter-queue.ts';
import { Refusal } from '../errors.ts';
import { showProgress } from '../progress.ts';
import { planRedrive } from '../redrive.ts';
import { harmless, renderTable } from '../table.ts';
import { addTargetOptions, openTarget, type Target } from '../target.ts';

interface Options extends ClusterOptions {
  readonly all?: boolean;
}

/** What became of a letter. One without `kept` has left the queue. */
interface Outcome {
  readonly id: string;
  readonly requestId?: string;
  readonly kept?: string;
}

type Treatment = (letter: DeadLetter, target: Target) => Promise<Outcome>;

export function define(command: Command): void {
  command.description('List, send again or delete the requests that the scheduler could not apply.');
  addExamples(command, 'dead-letters list', 'dead-letters redrive --all --rm gpus', 'dead-letters delete ID');
  const subcommand = (name: string, description: string): Command =>
    addTargetOptions(command.command(name, { isDefault: name === 'list' }).description(description))
      .option('--rm <id>', "only this cluster's letters")
      .option('--json', 'print JSON, for scripts');
  const choosing = (name: string, description: string, treat: (ids: string[]) => Treatment): Command =>
    subcommand(name, description)
      .argument('[ids...]', 'ids from `dead-letters list`')
      .option('--all', 'every letter')
      .action((ids: string[], options: Options, self: Command) => {
        if (ids.length > 0 === Boolean(options.all)) self.error('error: give either ids or --all');
        return treatLetters(ids, options, treat(ids));
      });
  subcommand('list', 'Show the letters and their reasons; --json adds their bodies.').action(list);
  choosing('redrive', 'Post letters to their lanes again, with a new id and the same epoch.', redrive);
  choosing('delete', 'Discard letters for good.', () => async ({ id }) => ({ id }));
}

async function list(options: Options): Promise<void> {
  const queue = new DeadLetterQueue(await openTarget(options));
  const taken = await queue.take().finally(() => queue.putBack());
  const letters = taken.filter((letter) => isOfCluster(letter, options));
  const rows = letters.map(({ id, time, rmID = '', lane = '', reason }) => [id, time, rmID, lane, reason]);
  if (options.json) console.log(JSON.stringify(letters));
  else if (letters.length === 0) console.log('No dead letters.');
  else console.log(renderTable(['ID', 'TIME', 'CLUSTER', 'LANE', 'REASON'], rows));
  const hidden = (await queue.count()) - taken.length;
  if (hidden > 0) console.error(`About ${hidden} more are held by another reader, or wait behind these.`);
}

function redrive(ids: readonly string[]): Treatment {
  return async (letter, target) => {
    const plan = planRedrive(letter, { isNamed: ids.includes(letter.id) });
    if ('obstacle' in plan) return { id: letter.id, kept: plan.obstacle };
    const [requestId] = await new RequestSender({ ...target, attemptsMax: 3 }).send(plan.request).catch((cause) => {
      throw new Refusal(describeError(cause), { cause });
    });
    return { id: letter.id, requestId };
  };
}

async function treatLetters(ids: readonly string[], options: Options, treat: Treatment): Promise<void> {
  const target = await openTarget(options);
  const queue = new DeadLetterQueue(target);
  const outcomes: Outcome[] = [];
  try {
    // One pass only: a request that fails again comes straight back as a new letter.
    const letters = (await queue.take()).filter((letter) => isOfCluster(letter, options));
    const missing = ids.filter((id) => !letters.some((letter) => letter.id === id));
    if (missing.length > 0) throw new Refusal(`no dead letter has the id ${harmless(missing.join(', '))}`);
    for (const letter of letters.filter(({ id }) => options.all || ids.includes(id))) {
      const outcome = await treat(letter, target);
      if (!outcome.kept) await queue.delete(letter);
      outcomes.push(outcome);
      showProgress(`handled ${counted(outcomes.length, 'dead letter')}`);
    }
  } finally {
    showProgress('');
    await queue.putBack();
  }
  console.log(options.json ? JSON.stringify(outcomes) : outcomes.map(describe).join('\n') || 'No dead letters.');
  if (outcomes.some(({ kept }) => kept)) process.exitCode = 1;
}

function isOfCluster(letter: DeadLetter, { rm }: Options): boolean {
  return rm === undefined || letter.rmID === rm;
}

function describe({ id, requestId, kept }: Outcome): string {
  if (kept) return harmless(`${id}: kept, because ${kept}`);
  return requestId ? `${id}: posted as request ${requestId}` : `${id}: deleted`;
}
