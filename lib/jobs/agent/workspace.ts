import {
  chmodSync,
  chownSync,
  closeSync,
  existsSync,
  fchownSync,
  lstatSync,
  mkdirSync,
  openSync,
  unlinkSync,
  writeFileSync,
} from 'node:fs';
import { mkdir, rename, rmdir } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import type { Identity } from './accounts.ts';
import { run } from './runtime/processes.ts';

/** The directories of one attempt. */
export interface Scratch {
  /** Holds the other two. It is the agent's, and only the group of the task's user may pass through it. */
  readonly root: string;
  readonly tmp: string;
  /** The working directory of a task that has none on the host. */
  readonly work: string;
}

export const scratchAt = (root: string): Scratch => ({ root, tmp: join(root, 'tmp'), work: join(root, 'work') });

/** Not under /tmp, which on many systems is memory. */
export function defaultWorkDir(): string {
  return join(process.env.TMPDIR || '/var/tmp', `fairlead-${process.getuid?.()}`);
}

/** The directory of one run of the agent. A cleaner may delete it at any time, so each use makes it again. */
export class Workspace {
  readonly directory: string;
  #count = 0;

  constructor(directory: string) {
    this.directory = directory;
  }

  /** A path that nothing has yet. */
  newPath(): string {
    this.ensure();
    this.#count += 1;
    return join(this.directory, String(this.#count));
  }

  ensure(): void {
    for (const path of [dirname(this.directory), this.directory]) {
      if (mkdirSync(path, { recursive: true }) !== undefined) chmodSync(path, 0o711);
      // In a directory that everyone can write to, another user may have taken the name.
      const { uid, mode } = lstatSync(path);
      if (uid !== process.getuid?.() || (mode & 0o002) !== 0) {
        throw new Error(`${path} must be a directory that the agent's user owns, and that others cannot write to`);
      }
    }
  }

  makeScratch(owner: Identity | undefined): Scratch {
    const root = this.newPath();
    const scratch = scratchAt(root);
    for (const path of [root, scratch.tmp, scratch.work]) mkdirSync(path, { mode: 0o700 });
    if (owner) {
      for (const path of [scratch.tmp, scratch.work]) chownSync(path, owner.uid, owner.gid);
      chownSync(root, 0, owner.gid);
      chmodSync(root, 0o710);
    }
    return scratch;
  }

  /** A file without a name, which no cleaner can delete and no crash can leave behind. */
  openFile(content: Uint8Array = Buffer.alloc(0), owner?: Identity): number {
    const path = this.newPath();
    writeFileSync(path, content, { mode: 0o600 });
    if (owner) chownSync(path, owner.uid, owner.gid);
    const fd = openSync(path, 'r+');
    unlinkSync(path);
    return fd;
  }

  /** Moves a working directory to where it outlives the agent, and returns its new path. */
  async preserve(work: string, name: string): Promise<string> {
    const kept = join(dirname(this.directory), 'kept');
    await mkdir(kept, { recursive: true, mode: 0o700 });
    let path = join(kept, name);
    while (existsSync(path)) path += '+';
    await rename(work, path);
    return path;
  }
}

/** The directory is the user's, who could have put a link in the file's place: so it must be new. */
export function writeScript({ tmp }: Scratch, name: string, content: Uint8Array, owner: Identity | undefined): void {
  const fd = openSync(join(tmp, name), 'wx', 0o700);
  try {
    writeFileSync(fd, content);
    if (owner) fchownSync(fd, owner.uid, owner.gid);
  } finally {
    closeSync(fd);
  }
}

/** Most scratch directories are empty, and need no process to remove them. */
export async function removeScratch({ root, tmp, work }: Scratch): Promise<void> {
  await Promise.allSettled([rmdir(tmp), rmdir(work)]);
  await rmdir(root).catch(() => removeTree(root));
}

/** `rm` is not misled by a directory that turns into a link while it works, as `fs.rm` can be. */
export async function removeTree(path: string): Promise<void> {
  await run('rm', ['-rf', path]).catch(async (error) => {
    if (process.getuid?.() === 0) throw error;
    // Some tools, such as Go's, leave directories that are not writable.
    await run('chmod', ['-R', 'u+rwx', path]);
    await run('rm', ['-rf', path]);
  });
}
