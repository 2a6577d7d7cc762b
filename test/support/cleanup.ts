const cleanups: (() => unknown)[] = [];

/** Under vitest, cleanups run when the test file ends. A script calls `cleanUp` itself. */
export function cleanUpLater(cleanup: () => unknown) {
  cleanups.push(cleanup);
}

/** Runs the cleanups, the newest first. */
export async function cleanUp() {
  for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
}

/** Runs `act`, and then the cleanups that it added. */
export async function withCleanUp<T>(act: () => Promise<T>) {
  const earlier = cleanups.length;
  try {
    return await act();
  } finally {
    for (const cleanup of cleanups.splice(earlier).reverse()) await cleanup();
  }
}

if (process.env.VITEST) (await import('vitest')).afterAll(cleanUp);
