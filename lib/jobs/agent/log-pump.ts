import { limits } from '../../protocol/limits.ts';
import type { LogChunk } from '../bodies.ts';
import { Alarm } from './alarm.ts';
import { type Output, pieceBytes } from './output.ts';

export interface Source {
  readonly task: number;
  readonly attempt: number;
  readonly output: Output;
}

const turnBytes = 16_384;

/** Sends the output of one job's tasks, a batch at a time. Tasks take turns, so a flood delays none of the others. */
export class LogPump {
  readonly #send: (chunks: LogChunk[]) => Promise<void>;
  readonly #paceMs: () => number;
  readonly #unsent = new Set<Source>();
  readonly #flushing = new Map<Source, () => void>();
  readonly #hurry = new Alarm();
  #isPumping = false;

  /** `send` must not throw: it resolves when the batch is stored, or given up. */
  constructor(send: (chunks: LogChunk[]) => Promise<void>, paceMs: () => number) {
    this.#send = send;
    this.#paceMs = paceMs;
  }

  notice(source: Source): void {
    if (source.output.isEmpty) return;
    this.#unsent.add(source);
    if (!this.#isPumping) void this.#pump();
  }

  /** Resolves when all of a task's output is stored. */
  flush(source: Source): Promise<void> {
    this.notice(source);
    if (!this.#isPumping) return Promise.resolve();
    this.#hurry.ring();
    return new Promise((resolve) => this.#flushing.set(source, resolve));
  }

  async #pump(): Promise<void> {
    this.#isPumping = true;
    while (this.#unsent.size > 0 || this.#flushing.size > 0) {
      const chunks = this.#takeBatch();
      const isBehind = this.#unsent.size > 0;
      if (chunks.length > 0) await this.#send(chunks);
      for (const [source, resolve] of this.#flushing) {
        if (!source.output.isEmpty) continue;
        this.#flushing.delete(source);
        resolve();
      }
      // Each batch is a request and an item, so a trickle of output is gathered.
      if (!isBehind && this.#flushing.size === 0) await this.#hurry.wait(this.#paceMs());
    }
    this.#isPumping = false;
  }

  #takeBatch(): LogChunk[] {
    const chunks: LogChunk[] = [];
    let bytesLeft: number = limits.logBatchBytes;
    // A source that is added again goes to the back, and this loop comes to it again.
    for (const source of this.#unsent) {
      if (bytesLeft < turnBytes) break;
      const { task, attempt, output } = source;
      for (const { stream, data } of output.take(this.#unsent.size > 1 ? turnBytes : bytesLeft)) {
        chunks.push({ task, attempt, stream, data: data.toString('base64') });
        bytesLeft -= data.length + pieceBytes;
      }
      this.#unsent.delete(source);
      if (!output.isEmpty) this.#unsent.add(source);
    }
    return chunks;
  }
}
