import { brotliCompressSync, brotliDecompressSync, constants } from 'node:zlib';

/** A block is in memory several times over while it is packed or unpacked, and any of its lines keeps it all there. */
const blockCharacters = 500_000;
/** Quality 1 looks no further back than this, and the default window takes megabytes more to pack and to unpack. */
const windowBits = 18;
const lengthBytes = 4;
/** DynamoDB bills each kilobyte begun, so a small block is worth the effort that would slow a large one. */
const smallBlockCharacters = 16_000;

/** Packs lines, which hold no newline, into Brotli blocks that are each preceded by their length. */
export class Packer {
  readonly #packed: Buffer[] = [];
  #lines: string[] = [];
  #characters = 0;

  add(line: string): void {
    if (this.#lines.length > 0 && this.#characters + line.length > blockCharacters) this.#closeBlock();
    this.#lines.push(line);
    this.#characters += line.length;
  }

  finish(): Buffer {
    if (this.#lines.length > 0) this.#closeBlock();
    return Buffer.concat(this.#packed);
  }

  #closeBlock(): void {
    const params = {
      [constants.BROTLI_PARAM_QUALITY]: this.#characters <= smallBlockCharacters ? 5 : 1,
      [constants.BROTLI_PARAM_LGWIN]: windowBits,
      [constants.BROTLI_PARAM_SIZE_HINT]: this.#characters,
    };
    const block = brotliCompressSync(this.#lines.join('\n'), { params });
    const length = Buffer.alloc(lengthBytes);
    length.writeUInt32BE(block.length);
    this.#packed.push(length, block);
    this.#lines = [];
    this.#characters = 0;
  }
}

export function pack(lines: Iterable<string>): Buffer {
  const packer = new Packer();
  for (const line of lines) packer.add(line);
  return packer.finish();
}

export function* unpack(packed: Buffer): Generator<string> {
  for (let start = 0; start < packed.length; ) {
    const end = start + lengthBytes + packed.readUInt32BE(start);
    yield* brotliDecompressSync(packed.subarray(start + lengthBytes, end))
      .toString()
      .split('\n');
    start = end;
  }
}
