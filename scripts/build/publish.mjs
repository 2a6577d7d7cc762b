import { mkdirSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs';
import { join } from 'node:path';

const supersededKeptMs = 24 * 60 * 60 * 1000;

/**
 * Moves a finished build into place while other processes may be loading, or publishing, the same target.
 * Each file appears in one rename, and folders go first, so an entry point never names a chunk that is missing.
 * Superseded files stay for a day, because a command that is still running may yet import one.
 */
export function publish({ from, to }) {
  mkdirSync(to, { recursive: true });
  const entries = readdirSync(from, { withFileTypes: true });
  for (const { name } of entries.filter((entry) => entry.isDirectory())) {
    publish({ from: join(from, name), to: join(to, name) });
  }
  for (const { name } of entries.filter((entry) => entry.isFile())) renameSync(join(from, name), join(to, name));

  for (const name of readdirSync(to)) {
    const stats = statSync(join(to, name), { throwIfNoEntry: false });
    if (stats?.isFile() && stats.mtimeMs < Date.now() - supersededKeptMs) rmSync(join(to, name), { force: true });
  }
}
