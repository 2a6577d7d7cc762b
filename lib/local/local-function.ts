import type { FunctionThread } from './function-thread.ts';
import type { Environment } from './function-worker.ts';

export interface FunctionDefinition {
  /** The function's file in functions/, without the extension. */
  readonly name: string;
  /** Functions that name the same thread share a worker, so they start sooner but can delay each other. */
  readonly thread: string;
  /** Added to the platform's own. */
  readonly environment: Environment;
  readonly timeoutSeconds: number;
  /** How many invocations may run at once; further ones wait. */
  readonly concurrency: number;
}

export interface Invocation {
  readonly name: string;
  readonly durationMs: number;
}

/** A function as its callers see it. */
export class LocalFunction {
  readonly definition: FunctionDefinition;
  readonly #code: string;
  readonly #thread: FunctionThread;
  readonly #observe: ((invocation: Invocation) => void) | undefined;
  readonly #busy = new Set<number>();
  readonly #waiting: ((instance: number) => void)[] = [];

  constructor(
    definition: FunctionDefinition,
    code: string,
    thread: FunctionThread,
    observe?: (invocation: Invocation) => void,
  ) {
    this.definition = definition;
    this.#code = code;
    this.#thread = thread;
    this.#observe = observe;
  }

  /** Loads the code ahead of the first invocation. */
  async warm(): Promise<void> {
    await this.invoke(undefined);
  }

  async invoke(event: unknown): Promise<unknown> {
    const { name, environment, timeoutSeconds } = this.definition;
    const instance = await this.#acquire();
    const outcome = await this.#thread.run(
      { name, code: this.#code, environment, instance, event },
      timeoutSeconds * 1000,
    );
    this.#release(instance);
    if ('error' in outcome) throw new Error(`the ${name} function failed: ${outcome.error}`);
    if (event !== undefined) this.#observe?.({ name, durationMs: outcome.durationMs });
    return outcome.result;
  }

  /** Always the first free instance, because it has the warmest caches. */
  #acquire(): number | Promise<number> {
    if (this.#busy.size === this.definition.concurrency) return new Promise((resolve) => this.#waiting.push(resolve));
    let instance = 0;
    while (this.#busy.has(instance)) instance++;
    this.#busy.add(instance);
    return instance;
  }

  #release(instance: number): void {
    const next = this.#waiting.shift();
    if (next) next(instance);
    else this.#busy.delete(instance);
  }
}
