import { execFile } from 'node:child_process';
import { arch, availableParallelism, hostname, networkInterfaces, platform, totalmem } from 'node:os';
import { promisify } from 'node:util';
import type { Amounts, StringMap } from '../../protocol/values.ts';
import type { Account } from './workplace.ts';

export interface Machine {
  readonly resources: Amounts;
  /** As `CUDA_VISIBLE_DEVICES` names them, one for each unit of the resource `gpu`. */
  readonly gpus: readonly string[];
  readonly labels: StringMap;
}

const run = promisify(execFile);
const gpuQueryTimeoutMs = 30_000;

/** What this machine has, except where `given` says otherwise. */
export async function describeMachine(
  given: Amounts,
  labels: StringMap,
  warn: (text: string) => void,
): Promise<Machine> {
  const visible = process.env.CUDA_VISIBLE_DEVICES?.split(',')
    .map((gpu) => gpu.trim())
    .filter((gpu) => gpu !== '' && gpu !== '-1');
  const found = visible ?? (given.gpu === undefined ? await findGpus(warn) : []);
  const count = given.gpu ?? found.length;
  const gpus = count <= found.length ? found.slice(0, count) : Array.from({ length: count }, (_, index) => `${index}`);
  const memory = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  const all = { vcore: availableParallelism() * 1000, memory, gpu: count, ...given };
  const resources = Object.fromEntries(Object.entries(all).filter(([, amount]) => amount > 0));
  return { resources, gpus, labels: { 'si/arch': arch(), 'si/os': platform(), ...labels } };
}

async function findGpus(warn: (text: string) => void): Promise<string[]> {
  try {
    const query = ['--query-gpu=index', '--format=csv,noheader'];
    return (await run('nvidia-smi', query, { timeout: gpuQueryTimeoutMs })).stdout.match(/^\d+$/gm) ?? [];
  } catch (error) {
    const { code, message } = error as NodeJS.ErrnoException;
    if (code !== 'ENOENT') warn(`joining without GPUs, because nvidia-smi failed: ${message.trim()}`);
    return [];
  }
}

/** Where other hosts probably reach this one. */
export function findAddress(): string {
  const all = Object.values(networkInterfaces()).flat();
  return all.find((each) => each?.family === 'IPv4' && !each.internal)?.address ?? '127.0.0.1';
}

/** Undefined if there is no such user. */
export async function findAccount(name: string): Promise<Account | undefined> {
  const id = async (flag: string): Promise<number> => Number((await run('id', [flag, '--', name])).stdout);
  try {
    return { name, uid: await id('-u'), gid: await id('-g') };
  } catch {
    return undefined;
  }
}

export function defaultHostName(): string {
  return hostname()
    .replace(/[^\w.-]/g, '-')
    .slice(0, 64);
}
