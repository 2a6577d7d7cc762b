import { execFile } from 'node:child_process';
import { chmodSync, chownSync, constants, mkdirSync, mkdtempSync, openSync, unlinkSync } from 'node:fs';
import { rmdir } from 'node:fs/promises';
import { Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';

export interface Account {
  readonly name: string;
  readonly uid: number;
  readonly gid: number;
}

export interface Pipe {
  readonly reader: Socket;
  /** For the task. Close it once the task has started. */
  readonly writer: number;
}

const run = promisify(execFile);
const pipesPerCall = 64;

/** The agent's temporary directory, from which each task gets a scratch directory and pipes. */
export class Workplace {
  readonly directory = mkdtempSync(join(tmpdir(), 'fairlead-agent-'));
  readonly #owner: Account | undefined;
  readonly #sparePipes: string[] = [];
  #making: Promise<void> | undefined;
  #count = 0;

  constructor(owner?: Account) {
    this.#owner = owner;
    if (owner) chmodSync(this.directory, 0o711);
  }

  makeScratch(): string {
    const path = this.#newPath();
    mkdirSync(path, { mode: 0o700 });
    this.#handOver(path);
    return path;
  }

  /** `rm` is not misled by a directory that turns into a link while it works, as `fs.rm` can be. */
  async remove(path: string): Promise<void> {
    await rmdir(path).catch(() => run('rm', ['-rf', path]).catch(() => {}));
  }

  /** A real pipe. Node's own are sockets, on which `echo >/dev/stderr` fails. */
  async openPipe(): Promise<Pipe> {
    let path = this.#sparePipes.pop();
    for (; path === undefined; path = this.#sparePipes.pop()) {
      this.#making ??= this.#makePipes().finally(() => {
        this.#making = undefined;
      });
      await this.#making;
    }
    const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const writer = openSync(path, constants.O_WRONLY);
    this.#handOver(path);
    unlinkSync(path);
    return { reader: new Socket({ fd, readable: true, writable: false }), writer };
  }

  async #makePipes(): Promise<void> {
    const paths = Array.from({ length: pipesPerCall }, () => this.#newPath());
    await run('mkfifo', ['-m', '600', ...paths]);
    this.#sparePipes.push(...paths);
  }

  #newPath(): string {
    this.#count += 1;
    return join(this.directory, String(this.#count));
  }

  #handOver(path: string): void {
    if (this.#owner) chownSync(path, this.#owner.uid, this.#owner.gid);
  }
}
