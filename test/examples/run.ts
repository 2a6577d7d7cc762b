import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { cleanUpLater } from '../support/cleanup.ts';

/** Runs a command as the docs say: after `. examples/local-env.sh`, which aims it at the server at `url`. */
export function runExample(url: string, rmID: string, command: string[], env = {}) {
  const child = spawn('sh', ['-c', '. examples/local-env.sh && exec "$@"', 'sh', ...command], {
    env: {
      ...process.env,
      VITEST: undefined,
      AWS_EC2_METADATA_DISABLED: 'true',
      FAIRLEAD_URL: url,
      RM_ID: rmID,
      ...env,
    },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  cleanUpLater(() => child.kill());
  let text = '';
  child.stdout.setEncoding('utf8').on('data', (chunk) => {
    text += chunk;
  });
  return { output: () => text, ended: once(child, 'close').then(([status]) => ({ status, text })) };
}

export const typescript = (file: string) => [process.execPath, '--import', 'tsx', file];
