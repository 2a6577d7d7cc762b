import { existsSync, type Stats } from 'node:fs';
import { chmod, chown, mkdir, readdir, readlink, rename, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { describeError } from '../../client/errors.ts';
import { limits } from '../../protocol/limits.ts';
import { pack, staysInside, unpack } from '../files/archive.ts';
import { walk } from '../files/walk.ts';
import type { Identity } from './accounts.ts';
import { exitCodes, TaskError } from './runtime/runtime.ts';
import { removeTree, type Scratch } from './workspace.ts';

export interface LeftFiles {
  readonly paths: readonly string[];
  /** Symbolic links that lead out of the folder, which hold no data and cannot be fetched safely. */
  readonly skippedLinks: readonly string[];
}

/** Any other, such as a name that is too long, would recur on every host. */
const hostErrors = ['ENOSPC', 'EDQUOT', 'EIO', 'EROFS', 'EMFILE', 'ENFILE', 'ENOMEM'];

const stampOf = ({ ino, size, mtimeMs, ctimeMs }: Stats): string => `${ino} ${size} ${mtimeMs} ${ctimeMs}`;

/** The working directory of a task that runs in scratch: what is put there for it, and what it leaves. */
export class WorkFolder {
  readonly #scratch: Scratch;
  readonly #owner: Identity | undefined;
  readonly #sent = new Map<string, string>();

  constructor(scratch: Scratch, owner: Identity | undefined) {
    this.#scratch = scratch;
    this.#owner = owner;
  }

  async fill(archive: string): Promise<void> {
    // Out of the user's reach until it is complete, or another of their tasks could redirect the agent's writes.
    const staging = join(this.#scratch.root, 'staging');
    const folder = join(staging, 'work');
    await mkdir(folder, { recursive: true, mode: 0o700 });
    try {
      await unpack(archive, folder, this.#owner);
      for await (const { path, stats } of walk(folder)) this.#sent.set(path, stampOf(stats));
    } catch (error) {
      const isHostAtFault = hostErrors.includes((error as NodeJS.ErrnoException).code ?? '') || !existsSync(archive);
      if (isHostAtFault) throw error;
      throw new TaskError(exitCodes.cannotRun, `the folder that was sent cannot be unpacked: ${describeError(error)}`);
    }
    if (this.#owner) await chown(folder, this.#owner.uid, this.#owner.gid);
    await rename(folder, this.#scratch.work);
    await removeTree(staging);
  }

  /** What the task made or changed. Its processes must have gone. */
  async findLeft(): Promise<LeftFiles> {
    const { work } = this.#scratch;
    // Most tasks leave nothing. A directory that cannot be read yet is opened up below.
    if ((await readdir(work).catch(() => undefined))?.length === 0) return { paths: [], skippedLinks: [] };
    // Each directory is taken from the user before it is read, so nothing in it can turn into a link afterwards.
    const enter = async (path: string): Promise<void> => {
      if (this.#owner) await chown(join(work, path), 0, 0);
      await chmod(join(work, path), 0o755);
    };
    const paths: string[] = [];
    const skippedLinks: string[] = [];
    await chmod(this.#scratch.root, 0o700);
    for await (const { path, stats } of walk(work, { enter })) {
      const sent = this.#sent.get(path);
      if (stats.isDirectory() ? sent !== undefined : sent === stampOf(stats)) continue;
      if (stats.isSymbolicLink()) {
        (staysInside(path, await readlink(join(work, path))) ? paths : skippedLinks).push(path);
      } else if (stats.isDirectory() || (stats.isFile() && stats.uid === (this.#owner?.uid ?? stats.uid))) {
        paths.push(path);
      }
      if (paths.length > limits.folderEntries) throw new Error(`there are more than ${limits.folderEntries} of them`);
    }
    return { paths, skippedLinks };
  }

  /** Hands `store` an archive of these paths. */
  async withArchive(paths: readonly string[], store: (file: string) => Promise<void>): Promise<void> {
    const file = join(this.#scratch.root, 'left.tgz');
    try {
      await pack(this.#scratch.work, paths, file);
      await store(file);
    } finally {
      await rm(file, { force: true });
    }
  }
}
