import type { LogChunk, LogPage } from '../../../jobs/bodies.ts';

export const logBounds = { linesMax: 2000, lineLengthMax: 2000 } as const;

export interface LogLine {
  readonly task: number;
  readonly stream: LogChunk['stream'];
  text: string;
}

/** What a terminal would leave on the line: no colour codes, and only the last state of a progress bar. */
export function asShown(text: string): string {
  // biome-ignore lint/suspicious/noControlCharactersInRegex: the escape character is what is looked for
  const plain = text.replace(/\x1b\[[0-9;?]*[A-Za-z]/g, '');
  return plain.split('\r').findLast((part) => part !== '') ?? '';
}

/** The last lines of a job's output. Chunks of several tasks interleave, and may end within a line or a character. */
export class JobLog {
  lines: LogLine[] = [];
  dropped = 0;
  next = 0;
  complete = false;
  readonly #sources = new Map<string, { decoder: TextDecoder; unfinished: LogLine | undefined }>();

  add({ chunks, next, more, job }: LogPage): void {
    for (const chunk of chunks) this.#addChunk(chunk);
    const excess = Math.max(0, this.lines.length - logBounds.linesMax);
    const gone = new Set(this.lines.splice(0, excess));
    for (const source of this.#sources.values()) {
      if (source.unfinished && gone.has(source.unfinished)) source.unfinished = undefined;
    }
    this.dropped += excess;
    this.next = next;
    this.complete = !more && job.endedAt !== undefined;
  }

  #addChunk({ task, attempt, stream, data }: LogChunk): void {
    const key = `${task} ${attempt} ${stream}`;
    const source = this.#sources.get(key) ?? { decoder: new TextDecoder(), unfinished: undefined };
    this.#sources.set(key, source);
    const text = source.decoder.decode(
      Uint8Array.from(atob(data), (byte) => byte.charCodeAt(0)),
      { stream: true },
    );
    for (const piece of text.match(/[^\n]*\n|[^\n]+/g) ?? []) {
      const line = source.unfinished ?? { task, stream, text: '' };
      if (!source.unfinished) this.lines.push(line);
      line.text = (line.text + piece.replace('\n', '')).slice(-logBounds.lineLengthMax);
      source.unfinished = piece.endsWith('\n') || stream === 'note' ? undefined : line;
    }
  }
}
