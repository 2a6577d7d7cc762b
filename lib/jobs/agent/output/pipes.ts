import { chownSync, closeSync, constants, existsSync, mkdirSync, openSync, unlink, unlinkSync } from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';
import type { Identity } from '../accounts.ts';
import { run } from '../runtime/processes.ts';
import { SparesByOwner } from '../spares.ts';
import type { Workspace } from '../workspace.ts';

export interface Pipe {
  readonly reader: Socket;
  /** For the task. Close it once the task has started. */
  readonly writer: number;
}

const pipesPerCall = 64;

const discard = (path: string): void => unlink(path, () => {});

/** Real pipes. Node's own are sockets, on which `echo >/dev/stderr` fails. */
export class Pipes {
  readonly #workspace: Workspace;
  readonly #spare: string[] = [];
  /** A pipe holds nothing once both its ends are closed. */
  readonly #used = new SparesByOwner(discard);
  #count = 0;
  #making: Promise<void> | undefined;

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  async open(owner: Identity | undefined): Promise<Pipe> {
    const open = (path: string): Pipe => {
      const pipe = openPipe(path, owner);
      // If it has not come to its end, some process may still write to it.
      pipe.reader.on('close', () => (pipe.reader.readableEnded ? this.#used.put(owner, path) : discard(path)));
      return pipe;
    };
    for (let path = this.#used.take(owner); path !== undefined; path = this.#used.take(owner)) {
      try {
        return open(path);
      } catch {
        // A cleaner has deleted it, or a task has changed its mode.
      }
    }
    return this.#use(open);
  }

  /** The other way round: the descriptor is for the task to read. */
  async openInput(owner: Identity | undefined): Promise<{ reader: number; writer: Socket }> {
    return this.#use((path) => {
      if (owner) chownSync(path, owner.uid, owner.gid);
      // Neither end can be opened as it is wanted until the other is open.
      const placeholder = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
      try {
        const writer = new Socket({ fd: openSync(path, constants.O_WRONLY), readable: false, writable: true });
        return { reader: openSync(path, constants.O_RDONLY), writer: writer.on('error', () => {}) };
      } finally {
        closeSync(placeholder);
        unlinkSync(path);
      }
    });
  }

  async #use<Opened>(open: (path: string) => Opened): Promise<Opened> {
    for (;;) {
      const path = this.#spare.pop();
      if (path === undefined) {
        this.#making ??= this.#make().finally(() => {
          this.#making = undefined;
        });
        await this.#making;
      } else if (existsSync(path)) return open(path);
    }
  }

  async #make(): Promise<void> {
    this.#workspace.ensure();
    // Users who share an account must not be able to open each other's by name.
    const directory = join(this.#workspace.directory, 'pipes');
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    const paths = Array.from({ length: pipesPerCall }, () => join(directory, String(++this.#count)));
    await run('mkfifo', ['-m', '600', ...paths]).catch((error) => {
      throw new Error(error.stderr?.split('\n')[0] || error.message);
    });
    this.#spare.push(...paths);
  }
}

function openPipe(path: string, owner: Identity | undefined): Pipe {
  const fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  try {
    if (owner) chownSync(path, owner.uid, owner.gid);
    const writer = openSync(path, constants.O_WRONLY);
    return { reader: new Socket({ fd, readable: true, writable: false }), writer };
  } catch (error) {
    closeSync(fd);
    throw error;
  }
}
