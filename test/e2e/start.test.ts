import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, it } from 'vitest';
import { packagePath } from '../../lib/package-root.ts';
import { runCli, spawnNode } from '../support/cli.ts';
import { tempDir } from '../support/temp.ts';

it('npm start plays the demo, runs the job that it suggests, stops on Ctrl-C, and does so again', {
  timeout: 300_000,
}, async () => {
  const dataDir = tempDir();
  for (const _ of ['first', 'second']) {
    const start = spawnNode([packagePath('scripts/start.mjs'), '--port', '0', '--data', dataDir]);
    const [, suggestion] = await start.waitFor(/Run a job: +npm run -s fairlead -- (.*)\n/);
    const story = start.stdout();
    expect(story.match(/placed +(train|serve)-\d on gpu-[12]/g)).toHaveLength(10);
    expect(story.match(/preempted +train-\d/g)).toHaveLength(2);
    expect(story).toMatch(/queue event +root.research: max is now 6 gpu/);
    expect(story).toMatch(/waiting +tune-0: .*root.research/);
    expect(story).toMatch(/Dashboard: +http:\/\/127.0.0.1:\d+\/\n/);
    expect(await runCli(suggestion.split(' '), { built: true })).toMatchObject({ status: 0, stdout: 'hello\n' });
    expect(await start.stop('SIGINT')).toMatchObject({ status: 0 });
    expect(existsSync(join(dataDir, 'dev.json'))).toBe(false);
  }
});
