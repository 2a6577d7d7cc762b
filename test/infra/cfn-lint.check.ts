import { spawnSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { expect, it } from 'vitest';
import { tool } from '../../scripts/tools.mjs';
import { apps, synthesise } from './support/synth.ts';

function lint(file) {
  // conda-forge's `cfn-lint` command does not start, so this calls the entry point that the package declares.
  const program = 'import sys; from cfnlint.runner import main; sys.exit(main())';
  // W3005: the CDK writes dependencies that a reference already implies.
  const { status, stdout, stderr } = spawnSync(tool('cfn-lint'), ['-c', program, '-t', file, '-i', 'W3005'], {
    encoding: 'utf8',
  });
  return { status, output: (stdout + stderr).trim() };
}

it.each(apps)('finds nothing wrong with %s', async (app) => {
  const { file, stderr } = await synthesise(app, { validate: true });
  expect(stderr, "the CDK's own checks").toBe('');
  expect(lint(file)).toEqual({ status: 0, output: '' });
});

it('does find a misspelt property', async () => {
  const { file, template } = await synthesise('examples/cdk/minimal.ts');
  writeFileSync(file, JSON.stringify(template).replace('"BillingMode"', '"BilingMode"'));
  expect(lint(file).output).toContain('BilingMode');
});
