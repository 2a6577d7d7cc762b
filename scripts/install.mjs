// Runs on a fresh clone, so it may import nothing but Node's own modules.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, readlinkSync, rmSync, symlinkSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { inCheckout, isProgram, root } from './checkout.mjs';

const lock = inCheckout('.tools', 'install.lock');

const packagesIn = (path) => (existsSync(path) ? JSON.parse(readFileSync(path, 'utf8')).packages : {});

/** npm writes its record in node_modules last, so an interrupted install does not count. */
function isInstalled() {
  const installed = packagesIn(inCheckout('node_modules', '.package-lock.json'));
  return Object.entries(packagesIn(inCheckout('package-lock.json'))).every(
    ([path, wanted]) => path === '' || wanted.optional || installed[path]?.version === wanted.version,
  );
}

/** The lock is a symbolic link to a process id, because a link appears with its content in one step. */
function tryLock() {
  try {
    symlinkSync(String(process.pid), lock);
    return true;
  } catch (error) {
    if (error.code !== 'EEXIST') throw error;
  }
  try {
    process.kill(Number(readlinkSync(lock)), 0);
  } catch (error) {
    if (error.code === 'ESRCH') rmSync(lock, { force: true });
  }
  return false;
}

/** Installs the locked packages unless they are there. Prints nothing on standard output. */
export async function installIfNeeded() {
  if (isInstalled()) return;
  mkdirSync(inCheckout('.tools'), { recursive: true });
  while (!tryLock()) await sleep(200);
  try {
    if (isInstalled()) return;
    console.error('Installing packages (npm ci)...');
    // No dependency needs its install script, and our own would build more than the caller wants.
    const flags = ['--include=dev', '--ignore-scripts', '--loglevel=error'];
    const { status, error } = spawnSync('npm', ['ci', ...flags], { cwd: root, stdio: ['ignore', 2, 2] });
    if (status !== 0) throw new Error(`npm ci failed in ${root}`, { cause: error });
  } finally {
    rmSync(lock, { force: true });
  }
}

if (isProgram(import.meta.url)) await installIfNeeded();
