import { once } from 'node:events';
import { readdirSync } from 'node:fs';
import { createServer, request as httpRequest } from 'node:http';
import { text } from 'node:stream/consumers';
import { describe, expect, it } from 'vitest';
import { buildDashboard } from '../../lib/dashboard/build.ts';
import { createProxy } from '../../lib/dashboard/proxy.ts';
import { createDashboard } from '../../lib/dashboard/serve.ts';
import { close, listen } from '../../lib/local/listen.ts';
import { cleanUpLater } from '../support/cleanup.ts';
import { runCli, spawnCli } from '../support/cli.ts';
import { tempDir } from '../support/temp.ts';

describe('the page', () => {
  it('names only files that are served and built, under a strict policy', async () => {
    const dashboard = createDashboard();
    const page = await dashboard.request('/');
    const policy = page.headers.get('content-security-policy');
    expect(policy).toContain("default-src 'none'");
    expect(policy).not.toMatch(/unsafe|\*|https?:|data:/);
    const named = [...(await page.text()).matchAll(/(?:src|href)="(.*?)"/g)].map(([, name]) => name);
    for (const name of named) expect((await dashboard.request(`/${name}`)).status).toBe(200);
    const directory = tempDir();
    await buildDashboard(directory);
    expect(readdirSync(directory).sort()).toEqual([...named, 'index.html'].sort());
    expect((await dashboard.request('/package.json')).status).toBe(404);
  });
});

describe('the proxy', () => {
  const own = { host: '127.0.0.1:9', authorization: 'Bearer right' };
  function aProxy(answer = async () => Response.json(['gpus'])) {
    const calls: unknown[] = [];
    const fetch = (path, request) => {
      calls.push([path, request]);
      return answer();
    };
    const proxy = createProxy({ token: 'right', fetch });
    const url = listen(proxy, 0);
    cleanUpLater(() => close(proxy));
    // Not `fetch`, which would put its own Host header in place of the one given.
    const request = async (path, headers = {}, method = 'GET') => {
      const sent = httpRequest((await url) + path, { method, headers: { ...own, ...headers } }).end();
      const [response] = await once(sent, 'response');
      return new Response(await text(response), { status: response.statusCode });
    };
    return { calls, request };
  }

  it("passes a read on without the browser's headers", async () => {
    const { calls, request } = aProxy();
    const answer = await request('/rm/a/ws/v1/partition/p/node/a%2Fb?summary=', { cookie: 'x=1' });
    expect(await answer.json()).toEqual(['gpus']);
    expect(calls).toEqual([
      ['/rm/a/ws/v1/partition/p/node/a%2Fb?summary=', { headers: { accept: 'application/json' } }],
    ]);
  });

  it.each([
    ['no token', 401, { authorization: '' }, 'GET'],
    ['a wrong token', 401, { authorization: 'Bearer wrong' }, 'GET'],
    ['another origin', 403, { origin: 'https://example.com' }, 'GET'],
    ["another site's page", 403, { 'sec-fetch-site': 'cross-site' }, 'GET'],
    ['a name pointed at this machine', 403, { host: 'example.com:9' }, 'GET'],
    ['a write', 405, {}, 'POST'],
  ])('refuses %s', async (_, status, headers, method) => {
    const { calls, request } = aProxy();
    for (const path of ['/ws/v1/partitions', '/rm/a/ws/v1/partitions', '/jobs/v1/jobs']) {
      expect((await request(path, headers, method)).status).toBe(status);
    }
    expect(calls).toEqual([]);
  });

  it('says what is wrong upstream', async () => {
    const messageOf = async (proxy, path) => (await (await proxy.request(path)).json()).message;
    expect(await messageOf(aProxy(), '/jobs/v1/jobs')).toBe('This stack does not run jobs.');
    expect(
      await messageOf(
        aProxy(() => Promise.reject(new Error('cannot reach it'))),
        '/ws/v1/x',
      ),
    ).toBe('cannot reach it');
    expect(
      await messageOf(
        aProxy(async () => new Response('Forbidden', { status: 403 })),
        '/ws/v1/x',
      ),
    ).toMatch(/AWS credentials.*Forbidden/);
  });
});

describe('fairlead dashboard', () => {
  it("signs reads for a stack's two APIs", async () => {
    // Plays CloudFormation for a POST, and otherwise an API that echoes what it was asked.
    const server = createServer(({ method, url: path, headers }, response) => {
      if (method === 'GET') return response.end(JSON.stringify({ path, signature: headers.authorization }));
      const outputs = ['scheduler', 'jobs'].map(
        (name) =>
          `<member><Description>fairlead:${name}</Description><OutputValue>{"apiUrl":"${aws}/${name}/"}</OutputValue></member>`,
      );
      response.end(
        `<DescribeStacksResponse><DescribeStacksResult><Stacks><member><Outputs>${outputs.join('')}</Outputs></member></Stacks></DescribeStacksResult></DescribeStacksResponse>`,
      );
    });
    const aws = await listen(server, 0);
    cleanUpLater(() => close(server));
    const env = {
      AWS_ENDPOINT_URL: aws,
      AWS_REGION: 'eu-west-1',
      AWS_ACCESS_KEY_ID: 'dummy',
      AWS_SECRET_ACCESS_KEY: 'dummy',
      AWS_PROFILE: undefined,
    };
    const command = spawnCli(['dashboard', '--stack', 'Prod'], { env });
    const [, url, token] = await command.waitFor(/(http:\/\/127\.0\.0\.1:\d+)\/#token=(\S+)\n/);
    const read = async (path) => (await fetch(url + path, { headers: { authorization: `Bearer ${token}` } })).json();
    const signature = expect.stringMatching(/^AWS4-HMAC-SHA256 Credential=dummy\/\d+\/eu-west-1\/lambda\//);
    expect(await read('/ws/v1/partitions')).toEqual({ path: '/scheduler/ws/v1/partitions', signature });
    expect(await read('/jobs/v1/jobs?limit=1')).toEqual({ path: '/jobs/jobs/v1/jobs?limit=1', signature });

    const second = await runCli(['dashboard', '--stack', 'Prod', '--port', new URL(url).port], { env });
    expect(second).toMatchObject({ status: 1, stderr: expect.stringContaining('choose another with --port') });
    await command.stop();
  });

  it('says when no scheduler is running', async () => {
    expect(await runCli(['dashboard', '--data', tempDir()])).toMatchObject({
      status: 1,
      stdout: '',
      stderr: expect.stringContaining('no scheduler is running'),
    });
  });
});
