import { limits } from '../../protocol/limits.ts';
import type { LogChunk } from '../bodies.ts';

export interface Piece {
  readonly stream: LogChunk['stream'];
  readonly data: Buffer;
}

/** What a change of stream costs to store, beside its data. */
export const pieceBytes = 64;
const tailBytesMax = 65_536;

/** An equal share, so that one task's flood leaves room for the output of the job's other tasks. */
export function outputBytesMax(tasks: number): number {
  return Math.min(limits.logBytesPerAttempt, Math.floor(limits.logBytesPerJob / 2 / tasks));
}

/** The unsent output of one attempt. Past its cap only the end is kept, since that is where errors are. */
export class Output {
  readonly #capBytes: number;
  readonly #tailBytesMax: number;
  #headBytesLeft: number;
  #lastStream: Piece['stream'] | undefined;
  #unsent: Piece[] = [];
  readonly #tail: Piece[] = [];
  #tailBytes = 0;
  #droppedBytes = 0;

  constructor(capBytes: number) {
    this.#capBytes = capBytes;
    this.#tailBytesMax = Math.min(tailBytesMax, Math.floor(capBytes / 4));
    this.#headBytesLeft = capBytes - this.#tailBytesMax;
  }

  get isEmpty(): boolean {
    return this.#unsent.length === 0;
  }

  write(stream: 'stdout' | 'stderr', data: Buffer): void {
    if (stream !== this.#lastStream) this.#headBytesLeft -= pieceBytes;
    this.#lastStream = stream;
    const head = data.subarray(0, Math.max(0, this.#headBytesLeft));
    this.#headBytesLeft -= head.length;
    if (head.length > 0) this.#unsent.push({ stream, data: head });
    if (head.length < data.length) this.#keepInTail({ stream, data: data.subarray(head.length) });
  }

  note(text: string): void {
    this.#unsent.push({ stream: 'note', data: Buffer.from(text) });
  }

  end(): void {
    if (this.#droppedBytes > 0) this.note(`${this.#droppedBytes} bytes of output were dropped here`);
    this.#unsent = this.#unsent.concat(this.#tail.splice(0));
  }

  /** The oldest unsent output, with neighbours of one stream joined, that costs at most `bytesMax`. */
  take(bytesMax: number): Piece[] {
    const runs: { stream: Piece['stream']; parts: Buffer[] }[] = [];
    let bytesLeft = bytesMax;
    let taken = 0;
    for (const { stream, data } of this.#unsent) {
      const last = runs.at(-1);
      const run = last?.stream === stream && stream !== 'note' ? last : { stream, parts: [] };
      if (run !== last) bytesLeft -= pieceBytes;
      if (bytesLeft <= 0 || (stream === 'note' && data.length > bytesLeft)) break;
      if (run !== last) runs.push(run);
      run.parts.push(data.subarray(0, bytesLeft));
      if (data.length > bytesLeft) {
        this.#unsent[taken] = { stream, data: data.subarray(bytesLeft) };
        break;
      }
      bytesLeft -= data.length;
      taken += 1;
    }
    this.#unsent.splice(0, taken);
    return runs.map(({ stream, parts }) => ({ stream, data: Buffer.concat(parts) }));
  }

  #keepInTail(piece: Piece): void {
    this.#tail.push(piece);
    this.#tailBytes += piece.data.length;
    for (let [oldest] = this.#tail; oldest && this.#tailBytes > this.#tailBytesMax; [oldest] = this.#tail) {
      if (this.#droppedBytes === 0) this.note(`output is over ${this.#capBytes} bytes: only its end will follow`);
      const excess = Math.min(oldest.data.length, this.#tailBytes - this.#tailBytesMax);
      if (excess === oldest.data.length) this.#tail.shift();
      else this.#tail[0] = { stream: oldest.stream, data: oldest.data.subarray(excess) };
      this.#tailBytes -= excess;
      this.#droppedBytes += excess;
    }
  }
}
