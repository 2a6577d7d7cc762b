// Usage: node scripts/check.mjs [--lambda-node] FILE... Runs checks that need more than npm packages.
import { spawnSync } from 'node:child_process';
import { parseArgs } from 'node:util';
import { buildIfStale } from './build.mjs';
import { inCheckout, root } from './checkout.mjs';
import { tool } from './tools.mjs';

const { values, positionals } = parseArgs({ options: { 'lambda-node': { type: 'boolean' } }, allowPositionals: true });
await buildIfStale();
const node = values['lambda-node'] ? tool('node24') : process.execPath;
const vitest = [
  inCheckout('node_modules', 'vitest', 'vitest.mjs'),
  'run',
  '--reporter=verbose',
  '--config',
  'test/checks.config.ts',
];
process.exitCode = spawnSync(node, [...vitest, ...positionals], { cwd: root, stdio: 'inherit' }).status ?? 1;
