import { setTimeout } from 'node:timers/promises';

/** Calls `attempt` until it stops throwing, and gives its result. Out of time, it throws the last error. */
export async function eventually<T>(attempt: () => T | Promise<T>, { timeoutMs = 90_000, intervalMs = 50 } = {}) {
  const deadline = performance.now() + timeoutMs;
  for (;;) {
    try {
      return await attempt();
    } catch (error) {
      if (performance.now() > deadline) throw error;
    }
    await setTimeout(intervalMs);
  }
}
