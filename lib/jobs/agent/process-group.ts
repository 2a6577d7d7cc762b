import { readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const checkMs = 25;
const hasProc = process.platform === 'linux';

/** A negative id names a group. False if there is no such process. */
export function signal(id: number, name: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(id, name);
  } catch {
    return false;
  }
}

/** The processes for which a file under /proc satisfies `matches`. None where there is no /proc. */
export function findProcesses(file: 'stat' | 'environ', matches: (text: string) => boolean): number[] {
  const ids = hasProc ? readdirSync('/proc').map(Number).filter(Boolean) : [];
  return ids.filter((id) => {
    try {
      return matches(readFileSync(`/proc/${id}/${file}`, 'latin1'));
    } catch {
      return false;
    }
  });
}

function isAlive(group: number): boolean {
  if (!signal(-group, 0)) return false;
  // Zombies take signals too, and in a container without an init nobody reaps them.
  const isLiveMember = (stat: string): boolean => {
    const [state, , id] = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    return Number(id) === group && state !== 'Z';
  };
  return !hasProc || findProcesses('stat', isLiveMember).length > 0;
}

/** TERM, then KILL after the grace period. Resolves once no member of the group is left. */
export async function endGroup(group: number, graceMs: number): Promise<void> {
  const killAt = performance.now() + graceMs;
  if (!signal(-group, 'SIGTERM')) return;
  // A stopped process would never act on TERM.
  signal(-group, 'SIGCONT');
  for (let pauseMs = checkMs; isAlive(group); pauseMs = Math.min(2 * pauseMs, 500)) {
    const leftMs = killAt - performance.now();
    if (leftMs <= 0) signal(-group, 'SIGKILL');
    await sleep(leftMs > 0 ? Math.min(pauseMs, leftMs + 1) : checkMs);
  }
}
