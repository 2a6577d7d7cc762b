import { spawn } from 'node:child_process';
import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';
import { packagePath } from '../../lib/package-root.ts';
import { cleanUpLater } from './cleanup.ts';

export interface CliOptions {
  input?: string;
  /** Added to this process's environment. */
  env?: Record<string, string | undefined>;
  cwd?: string;
  /** Runs dist/, which the caller has built, instead of the sources. */
  built?: boolean;
}

const tsx = pathToFileURL(createRequire(import.meta.url).resolve('tsx')).href;

/** Starts `node ARGS`, and kills it at the end if it is still running. */
export function spawnNode(args: string[], { input, env, cwd }: CliOptions = {}) {
  const child = spawn(process.execPath, args, {
    cwd,
    env: { ...process.env, VITEST: undefined, TSX_TSCONFIG_PATH: packagePath('tsconfig.json'), ...env },
  });
  const output = { stdout: '', stderr: '' };
  for (const stream of ['stdout', 'stderr'] as const) {
    child[stream].setEncoding('utf8').on('data', (text) => {
      output[stream] += text;
    });
  }
  child.stdin.on('error', () => {}).end(input);
  const exited = new Promise<{ status: number | null; stdout: string; stderr: string }>((resolve) =>
    child.on('close', (status) => resolve({ status, ...output })),
  );

  function stop(signal: NodeJS.Signals = 'SIGTERM') {
    child.kill(signal);
    return exited;
  }

  /** The first match in standard output or error. It fails if the process ends without one. */
  function waitFor(pattern: RegExp) {
    return new Promise<RegExpExecArray>((resolve, reject) => {
      const look = () => {
        const match = pattern.exec(output.stdout) ?? pattern.exec(output.stderr);
        if (!match) return;
        child.stdout.off('data', look);
        child.stderr.off('data', look);
        resolve(match);
      };
      child.stdout.on('data', look);
      child.stderr.on('data', look);
      look();
      exited.then(() => reject(new Error(`ended without printing ${pattern}:\n${output.stdout}${output.stderr}`)));
    });
  }

  cleanUpLater(() => child.kill('SIGKILL'));
  return { child, stdout: () => output.stdout, stderr: () => output.stderr, waitFor, exited, stop };
}

export function spawnCli(args: string[], options: CliOptions = {}) {
  const program = options.built ? [packagePath('dist/cli/main.js')] : ['--import', tsx, packagePath('lib/cli/main.ts')];
  return spawnNode([...program, ...args], options);
}

export function runCli(args: string[], options?: CliOptions) {
  return spawnCli(args, options).exited;
}
