// Users and control groups, which need an agent that is root.
import { chmodSync, closeSync, existsSync, openSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { beforeAll, describe, expect, it } from 'vitest';
import { createAgentCgroup, locateCgroup } from '../../../lib/jobs/agent/runtime/cgroup-setup.ts';
import { Cgroups } from '../../../lib/jobs/agent/runtime/cgroups.ts';
import { ProcessRuntime } from '../../../lib/jobs/agent/runtime/process-runtime.ts';
import { Workspace } from '../../../lib/jobs/agent/workspace.ts';
import { runCli } from '../../support/cli.ts';
import { eventually } from '../../support/eventually.ts';
import { tempDir } from '../../support/temp.ts';
import { isAlive, type Stack, startStack, until } from '../e2e/stack.ts';

const MiB = 2 ** 20;
let stack: Stack;

beforeAll(async () => {
  expect(process.getuid?.(), 'these checks need root').toBe(0);
  stack = await startStack(['--grace', '1']);
  chmodSync(stack.files, 0o777);
});

const runAs = (user: string, host: string, script: string, cwd = stack.files) =>
  runCli(
    [
      'run',
      '--data',
      stack.dev.dataDir,
      '--cpu',
      '100m',
      '--selector',
      `name=${host}`,
      '--env',
      `KEY=of-${user}`,
      '--',
      'sh',
      '-c',
      script,
    ],
    {
      built: true,
      cwd,
      env: { FAIRLEAD_USER: user },
    },
  );

/** Holds this much memory until a file appears. */
const hold = (mebibytes: number, file: string) =>
  `{ head -c ${mebibytes}M /dev/zero; echo >${file}-held; ${until(file)}; } | tail -c ${mebibytes}M >/dev/null`;

const cgroupOf = (pid: string) =>
  locateCgroup(readFileSync(`/proc/${pid}/cgroup`, 'utf8'), readFileSync('/proc/self/mountinfo', 'utf8')) ??
  expect.unreachable('no control group');

// Only in version 1 does a task's shell join its groups by itself.
it.runIf(cgroupOf('self').version === 1)('stops a task that has yet to join its control group', async () => {
  const groups = new Cgroups(createAgentCgroup(`fairlead-check-${process.pid}`, undefined));
  const create = (booking, identity) => {
    const group = groups.create(booking, identity);
    return { ...group, preamble: `kill -STOP $$\n${group.preamble}` };
  };
  const nothing = openSync('/dev/null', 'r+');
  const task = await new ProcessRuntime({ create }, { watch() {}, forget() {} }).start({
    launch: { command: ['sleep', '600'], env: {} },
    env: {},
    scratch: new Workspace(join(tempDir(), 'run')).makeScratch(undefined),
    booking: { vcore: 1000 },
    gpus: [],
    stdio: { stdin: nothing, stdout: nothing, stderr: nothing },
    onScratch() {},
  });
  closeSync(nothing);
  expect(groups.pids()).toEqual([]);
  await task.stop(0);
  expect(await task.exited).toMatchObject({ cause: 'signal' });
  await groups.remove();
});

describe.concurrent('an agent that is root', () => {
  it.each([
    ['by default', 'own', []],
    ['under --task-user', 'shared', ['--task-user', 'nobody']],
  ])("keeps users out of each other's environment and scratch %s", async (_, host, words) => {
    await stack.agent(host, words);
    const ann = runAs('ann', host, `echo of-ann >$TMPDIR/file; echo $$ $TMPDIR >${host}; ${until(`${host}-done`)}`);
    const [pid, tmp] = (await stack.untilLines(host, 1))[0].split(' ');
    const look = `cat ${tmp}/file; tr '\\0' '\\n' </proc/${pid}/environ | grep KEY; cat ${stack.dev.dataDir}/jobs.secret`;
    const [bob, annAgain] = await Promise.all(['bob', 'ann'].map((user) => runAs(user, host, look)));
    expect([bob.stdout, annAgain.stdout]).toEqual(['', 'of-ann\nKEY=of-ann\n']);
    expect(bob.stderr.match(/Permission denied/g)).toHaveLength(3);
    stack.touch(`${host}-done`);
    expect((await ann).status).toBe(0);
  });

  it("keeps the result of a task whose user may not enter the submitter's directory", async () => {
    await stack.agent('closed', ['--task-user', 'nobody']);
    const cwd = tempDir();
    const { status, stderr } = await runAs(
      'ann',
      'closed',
      'mkdir out; echo done >out/result; chmod 0 out/result out',
      cwd,
    );
    expect([status, stderr]).toEqual([0, expect.stringContaining(`scratch directory, as it cannot enter ${cwd}`)]);
    const [, id = ''] = /fairlead files (j-\w+)/.exec(stderr) ?? [];
    const asBob = await runCli(['files', '--data', stack.dev.dataDir, id], {
      built: true,
      cwd,
      env: { FAIRLEAD_USER: 'bob' },
    });
    expect(asBob).toMatchObject({ status: 1, stderr: expect.stringContaining('is a job of ann') });
    await stack.cli('files', id);
    expect(stack.lines(`${id}/out/result`)).toEqual(['done']);
  });

  it('lets a user change all of a sent folder', async () => {
    await stack.agent('sent');
    const words = ['run', '--data', stack.dev.dataDir, '--selector', 'name=sent', '--send', 'test/jobs'];
    const script = 'test -z "$(find . ! -user $(id -u))" && rm -r agent && echo >>world.ts';
    expect(
      await runCli([...words, '--', 'sh', '-c', script], { built: true, env: { FAIRLEAD_USER: 'ann' } }),
    ).toMatchObject({ status: 0 });
  });

  it('ends a task that passes its --memory and says why, while its neighbour finishes', async () => {
    await stack.agent('limited');
    const small = { selector: 'name=limited', resources: { vcore: 500, memory: 64 * MiB } };
    const neighbour = await stack.submit(hold(40, 'neighbour'), small);
    await stack.untilLines('neighbour-held', 1);
    // The shell would carry on after its child was killed.
    const script = `${hold(200, 'never')}; sleep 600`;
    const greedy = await stack.cli('run', '--selector', 'name=limited', '--memory', '64Mi', '--', 'sh', '-c', script);
    expect(greedy.status).toBe(137);
    expect(greedy.stderr).toMatch(/out of memory: it needed more than its --memory of 64 MiB \(its peak was 6[34]/);
    stack.touch('neighbour');
    expect((await stack.ended(neighbour)).state).toBe('succeeded');
    const { attempts } = await stack.connection.call(`/jobs/${neighbour}/attempts`);
    expect(attempts[0].peakMemoryBytes).toBeGreaterThan(40 * MiB);
    expect(await stack.connection.call('/hosts')).toContainEqual(
      expect.objectContaining({ name: 'limited', enforcesLimits: true }),
    );
  });

  it('ends a task without --memory only when the host is short, and before a larger one that keeps to its own', async () => {
    await stack.agent('short', ['--resource', 'memory=400Mi']);
    const unbooked = { selector: 'name=short', resources: { vcore: 20 } };
    stack.touch('alone');
    expect((await stack.ended(await stack.submit(hold(200, 'alone'), unbooked))).state).toBe('succeeded');
    const booked = await stack.submit(hold(280, 'booked'), {
      ...unbooked,
      resources: { vcore: 20, memory: 320 * MiB },
    });
    await stack.untilLines('booked-held', 1);
    expect(await stack.ended(await stack.submit(hold(200, 'never'), unbooked))).toMatchObject({
      exitCode: 137,
      message: expect.stringMatching(/its host ran short.*--memory/),
    });
    stack.touch('booked');
    expect((await stack.ended(booked)).state).toBe('succeeded');
  });

  it('shares cores by booking, and leaves no process or control group behind when it is killed', async () => {
    const agent = await stack.agent('weighed', ['--resource', 'cpu=4']);
    for (const cores of [1, 3]) {
      const script = `setsid env -i /bin/sleep 600 & echo $! >cores${cores}; wait`;
      await stack.submit(script, { selector: 'name=weighed', resources: { vcore: 1000 * cores } });
    }
    const pids = [...(await stack.untilLines('cores1', 1)), ...(await stack.untilLines('cores3', 1))];
    const groups = pids.map(cgroupOf);
    const [one, three] = groups.map(
      ({ cpu, version }) => +readFileSync(`${cpu}/cpu.${version === 1 ? 'shares' : 'weight'}`, 'utf8'),
    );
    expect(three / one).toBe(3);
    await agent.stop('SIGKILL');
    await eventually(() => expect(existsSync(dirname(groups[0].memory))).toBe(false));
    expect(pids.filter(isAlive)).toEqual([]);
  });
});
