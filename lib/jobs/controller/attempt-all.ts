const concurrency = 16;

/** Does all of the work, a few pieces at a time, and only then throws the first failure: one bad job stops no other. */
export async function attemptAll<Each>(all: Iterable<Each>, work: (each: Each) => Promise<unknown>): Promise<void> {
  const rest = [...all].reverse();
  const failures: unknown[] = [];
  const worker = async (): Promise<void> => {
    for (let each = rest.pop(); each !== undefined; each = rest.pop()) {
      await work(each).catch((error) => failures.push(error));
    }
  };
  await Promise.all(Array.from({ length: Math.min(concurrency, rest.length) }, worker));
  if (failures.length > 0) throw failures[0];
}
