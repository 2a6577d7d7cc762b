// `npm run -s fairlead -- ARGS`. The command runs in this process, so its signals and exit status are ours.
import { buildIfStale } from './build.mjs';

await buildIfStale(['cli', 'dashboard']);
// npm moves to the top of the checkout, but a relative path means what it meant where it was typed.
if (process.env.npm_lifecycle_event === 'fairlead' && process.env.INIT_CWD) process.chdir(process.env.INIT_CWD);
await import('../dist/cli/main.js');
