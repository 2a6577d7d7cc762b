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
