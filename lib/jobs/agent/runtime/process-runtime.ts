import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { quote } from '../../../protocol/describe.ts';
import type { StringMap } from '../../../protocol/values.ts';
import { isOwnStream } from '../../output-files.ts';
import { asUser } from '../accounts.ts';
import { loginEnvironment } from '../task-environment.ts';
import { endProcesses, exitOf, sessionOf, shellQuote, signal } from './processes.ts';
import { type Exit, exitCodes, type RunningTask, type Runtime, type StepProcess, type TaskSpec } from './runtime.ts';
import type { TaskGroup, TaskGroups } from './task-group.ts';

/** Hears of the process groups that tasks lead, which is all that can be found of them on systems other than Linux. */
export interface GroupWatcher {
  watch(leader: number): void;
  forget(leader: number): void;
}

/**
 * Runs a task as an ordinary process. It begins as a shell that waits for a script on its standard input, which gives
 * the agent time to put it in its group. The script enters the working directory with the task's own rights, and
 * carries the variables, which thus never reach a command line or a program that runs as root.
 */
export class ProcessRuntime implements Runtime {
  readonly #groups: TaskGroups;
  readonly #watcher: GroupWatcher;

  constructor(groups: TaskGroups, watcher: GroupWatcher) {
    this.#groups = groups;
    this.#watcher = watcher;
  }

  async start(spec: TaskSpec): Promise<RunningTask> {
    const group = this.#groups.create(spec.booking, spec.identity);
    const { child, leader } = await this.#spawn(spec, group).catch(async (error) => {
      await group.remove();
      throw error;
    });
    return {
      exited: child.exited,
      memory: group.memory,
      signal: (name, to) => {
        for (const pid of to === 'all' ? group.pids() : child.pids()) signal(pid, name);
      },
      startBeside: (step) => this.#startBeside(step, group),
      stop: (graceMs) => endProcesses(group, graceMs),
      reap: () => {
        this.#watcher.forget(leader);
        return group.remove();
      },
    };
  }

  async #startBeside(spec: TaskSpec, group: TaskGroup): Promise<StepProcess> {
    const { child, leader } = await this.#spawn(spec, group);
    const pids = (): number[] =>
      process.platform === 'linux'
        ? [...new Set([...child.pids(), ...group.pids().filter((pid) => sessionOf(pid) === leader)])]
        : [-leader];
    return {
      exited: child.exited,
      signal: (name) => {
        for (const pid of pids()) signal(pid, name);
      },
      stop: (graceMs) => endProcesses({ pids }, graceMs).then(() => this.#watcher.forget(leader)),
    };
  }

  /** The process leads a session of its own. Its `pids` are empty once its id could be another's. */
  async #spawn(spec: TaskSpec, group: TaskGroup): Promise<{ child: Spawned; leader: number }> {
    const { stdin, stdout, stderr } = spec.stdio;
    const { program, words, uid, gid } = asUser(spec.identity, '/bin/sh', ['-s']);
    const stdio = ['pipe' as const, stdout, 'pipe' as const, stderr, stdin];
    const child = spawn(program, words, { cwd: '/', env: {}, stdio, detached: true, uid, gid });
    const leader = child.pid;
    if (leader === undefined) throw (await once(child, 'error'))[0];
    const isRunning = (): boolean => child.exitCode === null && child.signalCode === null;
    try {
      group.add(leader, isRunning);
    } catch (error) {
      child.kill('SIGKILL');
      throw error;
    }
    this.#watcher.watch(leader);
    child.stdin?.on('error', () => {}).end(launchScript(spec, group));
    const pids = (): number[] => (isRunning() ? [leader] : []);
    return { child: { exited: superviseLaunch(child, spec), pids }, leader };
  }
}

interface Spawned {
  readonly exited: Promise<Exit>;
  pids(): number[];
}

/** `command` keeps the shell going if it refuses one, as bash does `UID`. */
export function exportCommands(env: StringMap): string {
  return Object.entries(env)
    .map(([name, value]) => `command export ${shellQuote(`${name}=${value}`)}`)
    .join('\n');
}

/**
 * The shell's standard error goes to the agent, and says how far it got. The task's is 3, and its input is 4. If the agent
 * has died, saying so ends the shell: so no command starts that was not in its group when the guard looked there.
 */
function launchScript({ launch, env, identity, scratch }: TaskSpec, group: TaskGroup): string {
  const enter = launch.directory ? `cd -P -- ${shellQuote(launch.directory)} 2>/dev/null` : 'false';
  const { stdout, stderr, append } = launch.output ?? {};
  const opens = [stdout, stderr].flatMap((path) =>
    path === undefined || isOwnStream(path)
      ? []
      : `true ${append ? '>>' : '>'}${shellQuote(path)} || { echo :unwritable >&2; exit; }`,
  );
  // Both append, so that two streams or two tasks that share a file do not overwrite each other.
  const redirections = [stdout && `>>${shellQuote(stdout)}`, stderr && `2>>${shellQuote(stderr)}`].filter(Boolean);
  return `${group.preamble}
${enter} || { cd ${shellQuote(scratch.work)} || exit; echo :scratch >&2; }
unset OLDPWD
${opens.join('\n')}
set -- ${launch.command.map(shellQuote).join(' ')}
{
${exportCommands({ ...loginEnvironment({ identity, tmp: scratch.tmp }), ...env })}
} 2>&3
case $1 in
  */*) [ -e "$1" ] || { echo :missing >&2; exit; }; [ -f "$1" ] && [ -x "$1" ] || { echo :denied >&2; exit; } ;;
  *) command -v -- "$1" >/dev/null || { echo :missing >&2; exit; } ;;
esac
echo :started >&2
exec "$@" <&4 2>&3 ${redirections.join(' ')} 3>&- 4<&-
`;
}

/** `text` from node:stream/consumers would take longer than the shell does. */
function readReport({ stderr }: ChildProcess): Promise<string> {
  const parts: Buffer[] = [];
  return new Promise((resolve, reject) => {
    stderr?.on('data', (part) => parts.push(part)).on('error', reject);
    stderr?.on('close', () => resolve(Buffer.concat(parts).toString()));
  });
}

async function superviseLaunch(child: ChildProcess, { launch, onScratch }: TaskSpec): Promise<Exit> {
  const exiting = exitOf(child);
  const report = await readReport(child);
  const steps = report.split('\n');
  if (steps.includes(':scratch')) onScratch();
  const exit = await exiting;
  const program = quote(launch.command[0] ?? '');
  if (steps.includes(':missing')) {
    const hint = /\s/.test(launch.command[0] ?? '') ? "; to run a line of shell, write sh -c 'LINE'" : '';
    return { exitCode: exitCodes.notFound, message: `command not found: ${program}${hint}` };
  }
  if (steps.includes(':unwritable')) {
    const cause = steps[steps.indexOf(':unwritable') - 1]?.replace(/^\S+ (line )?\d+: (cannot create )?/, '');
    return { exitCode: exitCodes.cannotRun, message: `cannot open its output file ${cause}` };
  }
  if (steps.includes(':denied')) {
    return { exitCode: exitCodes.cannotRun, message: `cannot run ${program}: permission denied` };
  }
  if (steps.includes(':started') || child.signalCode) return exit;
  throw new Error(report.trim() || `/bin/sh ended with ${exit.message}`);
}
