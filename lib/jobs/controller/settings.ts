import type { Environment } from '../../environment.ts';

export interface Timings {
  /** How long a host may be silent before it is removed. */
  readonly silenceMs: number;
  /** Between TERM and KILL. */
  readonly graceMs: number;
  readonly retentionMs: number;
}

export function readTimings(environment: Environment): Timings {
  const positive = (name: string, fallback: number): number => {
    const value = Number(environment[name] ?? fallback);
    if (!(value > 0 && Number.isFinite(value))) throw new Error(`${name} must be a number above 0`);
    return value;
  };
  const silenceMs = positive('FAIRLEAD_JOBS_SILENCE_SECONDS', 120) * 1000;
  const graceMs = positive('FAIRLEAD_JOBS_GRACE_SECONDS', 10) * 1000;
  if (silenceMs < 2 * graceMs) throw new Error('FAIRLEAD_JOBS_SILENCE_SECONDS must be at least twice the grace period');
  return { silenceMs, graceMs, retentionMs: positive('FAIRLEAD_JOBS_RETENTION_DAYS', 7) * 86_400_000 };
}
