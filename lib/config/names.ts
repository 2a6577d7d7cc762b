import { limits } from '../protocol/limits.ts';

/** Where a forced application goes when nothing else takes it. No configuration may use the name. */
export const recoveryQueueName = '@recovery@';

/** One part of a queue path, without dots. */
export function isQueueName(part: string): boolean {
  return part.length <= limits.queueNameLength && /^[\w:#/@-]+$/.test(part);
}

export function isUserName(name: string): boolean {
  return /^[A-Za-z_][\w:#/.@-]*\$?$/.test(name);
}

export function isGroupName(name: string): boolean {
  return /^[A-Za-z_][\w:.-]*$/.test(name);
}

/** Why a configuration cannot use this part of a queue path, if it cannot. */
export function queueNameProblem(part: string): string | undefined {
  if (part.toLowerCase() === recoveryQueueName) return `the name ${recoveryQueueName} is reserved; choose another`;
  if (isQueueName(part)) return undefined;
  if (part.includes('.')) return 'a name cannot hold a dot; nest the queue under its parent instead';
  return `a name is 1 to ${limits.queueNameLength} letters, digits and _ : # / @ -; rename it`;
}
