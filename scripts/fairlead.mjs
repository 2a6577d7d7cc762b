// `npm run -s fairlead -- ARGS`. The command runs in this process, so its signals and exit status are ours.
import { fileURLToPath } from 'node:url';
import { buildIfStale } from './build.mjs';

// `dev` runs the functions' bundles, and `slurm` links to a bundle of its own. No other command should wait for them.
const extraBundles = new Map([
  ['dev', ['functions']],
  ['slurm', ['slurm']],
]);
await buildIfStale(['cli', 'dashboard', ...(extraBundles.get(process.argv[2]) ?? [])]);
// npm moves to the top of the checkout, but a relative path means what it meant where it was typed.
if (process.env.npm_lifecycle_event === 'fairlead' && process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);
// An agent starts its own program again, and that must not wait for a build.
const main = new URL('../dist/cli/main.js', import.meta.url);
process.argv[1] = fileURLToPath(main);
await import(main.href);
