// npm runs this before it packs, and when it installs the package from git.
import { rmSync } from 'node:fs';
import { buildIfStale, programs } from './build.mjs';
import { inCheckout } from './checkout.mjs';

// `npm ci` only sets up a checkout, where each command builds what it needs.
if (process.env.npm_command !== 'ci') {
  // A checkout keeps superseded chunks for commands that still run; a package must not.
  if (['pack', 'publish'].includes(process.env.npm_command))
    rmSync(inCheckout('dist'), { recursive: true, force: true });
  await buildIfStale([...programs, 'types']);
}
