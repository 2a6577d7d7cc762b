import { once } from 'node:events';
import type { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Assignment } from '../../requests.ts';
import { within } from '../within.ts';
import type { LogSource, LogUploader } from './log-uploader.ts';
import type { Spool } from './spool.ts';

/** A process that the agent cannot end can hold the pipes open for ever. */
const drainMs = 500;
const noteCharactersMax = 1000;

/** Carries the output of one attempt from its pipes, through a spool, to its job's uploader. */
export class TaskOutput {
  readonly #source: LogSource;
  readonly #uploader: LogUploader;
  readonly #readers: Readable[] = [];
  readonly #closings: Promise<unknown>[] = [];
  #isDraining = false;

  constructor({ task, attempt }: Assignment, spool: Spool, uploader: LogUploader) {
    this.#source = { task, attempt, spool, onTaken: () => this.#regulate() };
    this.#uploader = uploader;
  }

  read(stream: 'stdout' | 'stderr', reader: Readable): void {
    this.#readers.push(reader);
    this.#closings.push(once(reader, 'close').catch(() => {}));
    reader.on('data', (data: Buffer) => {
      this.#source.spool.write(stream, data);
      this.#uploader.notice(this.#source);
      this.#regulate();
    });
  }

  note(text: string): void {
    this.#source.spool.write('note', Buffer.from(text.slice(0, noteCharactersMax)));
    this.#uploader.notice(this.#source);
  }

  /** Reads what is left in the pipes, once the task's processes have gone. */
  async drain(): Promise<void> {
    this.#isDraining = true;
    this.#regulate();
    if (!(await within(drainMs, Promise.all(this.#closings)))) await nextTurn();
    for (const reader of this.#readers) reader.destroy();
  }

  cutTo(tailBytes: number): void {
    this.#source.spool.cutTo(tailBytes);
    this.#regulate();
  }

  /** Resolves, with the number of bytes that are not in the log, once all others are. */
  async flush(): Promise<number> {
    await this.#uploader.flush(this.#source);
    return this.#source.spool.droppedBytes;
  }

  #regulate(): void {
    const shouldWait = this.#source.spool.isFull && !this.#isDraining;
    for (const reader of this.#readers) {
      if (shouldWait) reader.pause();
      else reader.resume();
    }
  }
}
