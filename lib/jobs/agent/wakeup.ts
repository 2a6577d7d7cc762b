/** Wakes one waiter. A call to `wake` that finds none is kept for the next. */
export class Wakeup {
  #isPending = false;
  #resolve: (() => void) | undefined;

  wake(): void {
    this.#isPending = true;
    this.#resolve?.();
  }

  /** Forgets a call to `wake` that was kept. */
  clear(): void {
    this.#isPending = false;
  }

  /** False if the time was up first. */
  async wait(timeoutMs?: number): Promise<boolean> {
    let timer: NodeJS.Timeout | undefined;
    if (!this.#isPending) {
      await new Promise<void>((resolve) => {
        this.#resolve = resolve;
        if (timeoutMs !== undefined) timer = setTimeout(resolve, timeoutMs).unref();
      });
    }
    clearTimeout(timer);
    const wasWoken = this.#isPending;
    this.clear();
    return wasWoken;
  }
}
