/** Gives undefined if the time is up first. It leaves no timer behind, which would wake the agent for nothing. */
export function within<Value>(timeoutMs: number, promise: Promise<Value>): Promise<Value | undefined> {
  return new Promise((resolve, reject) => {
    const timer = setTimeout(resolve, timeoutMs, undefined).unref();
    promise.finally(() => clearTimeout(timer)).then(resolve, reject);
  });
}
