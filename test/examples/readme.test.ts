import { readFileSync } from 'node:fs';
import { describe, expect, it } from 'vitest';
import { packagePath } from '../../lib/package-root.ts';
import { runCli } from '../support/cli.ts';

const read = (path: string) => readFileSync(packagePath(path), 'utf8');

describe('the README', () => {
  it('shows a first request that is placed', async () => {
    const scenario = 'examples/first-request.jsonl';
    expect(read('README.md')).toContain(read(scenario).trimEnd().split('\n').at(-1));
    const { stdout } = await runCli(['simulate', packagePath(scenario)], { built: true });
    expect(stdout).toContain('train-0 placed on n1');
  });

  it('shows the CDK app that the tests synthesise', () => {
    expect(read('README.md')).toContain(read('examples/cdk/minimal.ts'));
  });
});

it('prints the version of the package', async () => {
  const { status, stdout } = await runCli(['--version'], { built: true });
  expect([status, stdout.trim()]).toEqual([0, JSON.parse(read('package.json')).version]);
});
