// `npm start [-- OPTIONS]`: `fairlead dev --agent OPTIONS`, and the demo on top of it.
import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parseArgs, promisify } from 'node:util';
import { buildIfStale } from './build.mjs';
import { inCheckout, root } from './checkout.mjs';

const usualPort = 9080;
const cli = inCheckout('dist', 'cli', 'main.js');
const args = process.argv.slice(2);
const { values } = parseArgs({ args, strict: false, options: { data: { type: 'string' }, port: { type: 'string' } } });

async function isFree(port) {
  const server = createServer().listen(port, '127.0.0.1');
  const free = await once(server, 'listening').then(
    () => true,
    () => false,
  );
  await new Promise((done) => server.close(done));
  return free;
}

/** In this process, so that however `npm start` ends, the stack ends with it. */
async function startDev() {
  const port = values.port === undefined && !(await isFree(usualPort)) ? ['--port', '0'] : [];
  process.argv = [process.execPath, cli, 'dev', '--agent', ...port, ...args];
  await import(pathToFileURL(cli).href);
  // It was refused, or it printed its help.
  if (process.exitCode !== undefined) process.exit();
  return JSON.parse(readFileSync(join(values.data ?? '.fairlead', 'dev.json'), 'utf8')).url;
}

async function runDemo(url) {
  const demo = spawn(process.execPath, ['--import', 'tsx', 'examples/demo/main.ts', url], {
    cwd: root,
    stdio: 'inherit',
  });
  for (const ending of ['SIGINT', 'SIGTERM', 'SIGHUP', 'exit']) process.on(ending, () => demo.kill());
  const [status] = await once(demo, 'exit');
  return status;
}

async function showWhatNext(url) {
  const data = values.data === undefined ? [] : ['--data', resolve(values.data)];
  // The full link holds a token for reading jobs, which does not belong in a log.
  const link = process.stdout.isTTY
    ? (await promisify(execFile)(process.execPath, [cli, 'dashboard', ...data])).stdout.trim()
    : `${url}/`;
  const quoted = data.map((word) => (/^[\w./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`));
  console.log(`
Fairlead is running, with this machine as a host. Ctrl-C stops it.
  Dashboard:  ${link}
  Run a job:  ${['npm run -s fairlead -- run', ...quoted, '-- echo hello'].join(' ')}`);
}

await buildIfStale(['cli', 'dashboard', 'functions', 'client']);
const url = await startDev();
// Without a cycle nothing would ever be placed.
const status = args.includes('--no-cycle') ? 0 : await runDemo(url);
if (status) console.error('The demo failed, but the stack is still running.');
if (status !== null) await showWhatNext(url);
