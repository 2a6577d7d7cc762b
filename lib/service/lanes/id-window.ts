import { createHash } from 'node:crypto';
import { limits } from '../../protocol/limits.ts';

/** 96 bits of a hash: as good as the id itself, at a fixed and small size. Part of the stored format. */
export function requestKey(id: string | undefined, messageID: string): string {
  const name = JSON.stringify(id === undefined ? ['message', messageID] : ['id', id]);
  return createHash('sha256').update(name).digest().toString('base64url', 0, 12);
}

/** A message's `id`, found without validating the rest, which may be what fails. */
export function idIn(body: string): string | undefined {
  try {
    const { id }: { id?: unknown } = JSON.parse(body.trimStart());
    return typeof id === 'string' && id !== '' && id.length <= limits.requestIDLength ? id : undefined;
  } catch {
    return undefined;
  }
}

/** The keys of the latest requests that a lane applied. */
export class IdWindow {
  readonly #keys = new Set<string>();
  readonly #ring: string[] = [];
  #next = 0;

  has(key: string): boolean {
    return this.#keys.has(key);
  }

  add(key: string): void {
    const forgotten = this.#ring[this.#next];
    if (forgotten !== undefined) this.#keys.delete(forgotten);
    this.#keys.add(key);
    this.#ring[this.#next] = key;
    this.#next = (this.#next + 1) % limits.requestIDsRemembered;
  }

  /** Oldest first. */
  save(): string[] {
    return this.#ring.slice(this.#next).concat(this.#ring.slice(0, this.#next));
  }
}
