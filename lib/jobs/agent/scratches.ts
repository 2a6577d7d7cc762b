import { existsSync, lstatSync, readdirSync, renameSync } from 'node:fs';
import type { Identity } from './accounts.ts';
import { SparesByOwner } from './spares.ts';
import { type Scratch, scratchAt, type Workspace } from './workspace.ts';

/** Any change to one of the task's directories, or to what it lists, changes this. */
const stampOf = ({ tmp, work }: Scratch): string =>
  [tmp, work]
    .map((path) => lstatSync(path))
    .map(({ ino, mode, ctimeMs }) => `${ino} ${mode} ${ctimeMs}`)
    .join();

/** Most short tasks never touch their scratch directories, and to make and remove those would wait for the disk. */
export class Scratches {
  readonly #workspace: Workspace;
  readonly #spares = new SparesByOwner<Scratch>();
  readonly #lent = new WeakMap<Scratch, { readonly owner: Identity | undefined; readonly stamp: string }>();

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  take(owner: Identity | undefined): Scratch {
    // A cleaner may have been at work.
    this.#workspace.ensure();
    const spare = this.#spares.of(owner).pop();
    const scratch = spare && [spare.tmp, spare.work].every(existsSync) ? spare : this.#workspace.makeScratch(owner);
    this.#lent.set(scratch, { owner, stamp: stampOf(scratch) });
    return scratch;
  }

  /** If it is as it was taken, it moves to a new path, for its owner's next task. Otherwise it stays, and this is false. */
  takeBack(scratch: Scratch): boolean {
    // Elsewhere a daemon can outlive its task, and go on writing there.
    if (process.platform !== 'linux') return false;
    const lent = this.#lent.get(scratch);
    try {
      if (lent?.stamp !== stampOf(scratch)) return false;
      // The stamp's clock may be too coarse for a short task, and a runtime may have put files of its own in the root.
      if ([scratch.root, scratch.tmp, scratch.work].flatMap((path) => readdirSync(path)).length !== 2) return false;
      const spare = scratchAt(this.#workspace.newPath());
      renameSync(scratch.root, spare.root);
      this.#spares.of(lent.owner).push(spare);
      return true;
    } catch {
      return false;
    }
  }
}
