import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { cleanUpLater } from './cleanup.ts';

/** A new directory that is removed at the end. */
export function tempDir() {
  const directory = mkdtempSync(join(tmpdir(), 'fairlead-'));
  cleanUpLater(() => rmSync(directory, { recursive: true, force: true, maxRetries: 5 }));
  return directory;
}
