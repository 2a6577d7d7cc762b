import { queueUrl } from '../../lib/local/names.ts';
import { cleanUpLater } from './cleanup.ts';
import { type CliOptions, spawnCli } from './cli.ts';
import { localSqs } from './sqs.ts';
import { tempDir } from './temp.ts';

export interface DevOptions extends CliOptions {
  args?: string[];
  dataDir?: string;
  port?: number;
}

export type Dev = Awaited<ReturnType<typeof startDev>>;

/** Runs `fairlead dev` as a process of its own, until it is stopped or the tests end. */
export async function startDev({ args = [], dataDir = tempDir(), port = 0, ...options }: DevOptions = {}) {
  const process = spawnCli(['dev', '--port', String(port), '--data', dataDir, ...args], options);
  cleanUpLater(() => process.stop());
  const [url] = await process.waitFor(/(?<=listening on )http:\S+(?=\n)/);
  return {
    url,
    port: Number(new URL(url).port),
    dataDir,
    process,
    sqs: localSqs(url),
    queueUrl: (name: string) => queueUrl(url, name),
    /** The JSON at a REST path; any status but 200 throws. */
    async get(path: string) {
      const response = await fetch(url + path, { headers: { accept: 'application/json' } });
      if (!response.ok) throw new Error(`${path} answered ${response.status}: ${await response.text()}`);
      return response.json();
    },
    stop: () => process.stop(),
    kill: () => process.stop('SIGKILL'),
  };
}
