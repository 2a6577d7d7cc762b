import { lstatSync, readdirSync, renameSync } from 'node:fs';
import type { Identity } from './accounts.ts';
import { SparesByOwner } from './spares.ts';
import { removeScratch, type Scratch, scratchAt, type Workspace } from './workspace.ts';

interface Stamped {
  readonly scratch: Scratch;
  readonly stamp: string;
}

/** Any change to one of the directories, or to what it lists, changes this. */
const stampOf = ({ root, tmp, work }: Scratch): string =>
  [root, tmp, work]
    .map((path) => lstatSync(path))
    .map(({ ino, mode, ctimeMs }) => `${ino} ${mode} ${ctimeMs}`)
    .join();

const withStamp = (scratch: Scratch): Stamped => ({ scratch, stamp: stampOf(scratch) });

function isUntouched({ scratch, stamp }: Stamped): boolean {
  try {
    // The stamp's clock may be too coarse for a short task, so the entries are counted too.
    const entries = [scratch.root, scratch.tmp, scratch.work].flatMap((path) => readdirSync(path));
    return entries.length === 2 && stampOf(scratch) === stamp;
  } catch {
    return false;
  }
}

/** Whatever cannot be removed now goes with the workspace. */
const discard = ({ scratch }: Stamped): void => void removeScratch(scratch).catch(() => {});

/** Most short tasks never touch their scratch directories, and to make and remove those would wait for the disk. */
export class Scratches {
  readonly #workspace: Workspace;
  readonly #spares = new SparesByOwner(discard);
  readonly #lent = new WeakMap<Scratch, Stamped & { readonly owner: Identity | undefined }>();

  constructor(workspace: Workspace) {
    this.#workspace = workspace;
  }

  take(owner: Identity | undefined): Scratch {
    this.#workspace.ensure();
    const stamped = this.#takeSpare(owner) ?? withStamp(this.#workspace.makeScratch(owner));
    this.#lent.set(stamped.scratch, { ...stamped, owner });
    return stamped.scratch;
  }

  /** If it is as it was taken, it moves to a new path, for its owner's next task. Otherwise it stays, and this is false. */
  takeBack(scratch: Scratch): boolean {
    // Elsewhere a daemon can outlive its task, and go on writing there.
    if (process.platform !== 'linux') return false;
    const lent = this.#lent.get(scratch);
    if (!lent || !isUntouched(lent)) return false;
    try {
      const spare = scratchAt(this.#workspace.newPath());
      renameSync(scratch.root, spare.root);
      this.#spares.put(lent.owner, withStamp(spare));
      return true;
    } catch {
      return false;
    }
  }

  /** A cleaner may have deleted it meanwhile, or a service that its last task called may have written there. */
  #takeSpare(owner: Identity | undefined): Stamped | undefined {
    const spare = this.#spares.take(owner);
    if (!spare || isUntouched(spare)) return spare;
    discard(spare);
    return undefined;
  }
}
