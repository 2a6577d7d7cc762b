import { afterEach, beforeAll, describe, expect, it } from 'vitest';
import { views } from '../../../lib/dashboard/page/state/route.ts';
import { runCli } from '../../support/cli.ts';
import { startDev } from '../../support/dev.ts';
import { faintTexts, launchChromium, openPage, photograph } from './chromium.ts';
import { anApplication, hostile, smallCluster } from './clusters.ts';

const poll = { timeout: 60_000 };
let browser, dev, send, opened;

beforeAll(async () => {
  [browser, dev] = await Promise.all([launchChromium(), startDev({ built: true, args: ['--agent'] })]);
  send = await smallCluster(dev);
});

afterEach(async ({ task }) => {
  if (task.result?.state === 'fail') console.error(await opened.page.innerText('main'), dev.process.stderr());
  await opened.page.close();
  expect(opened.faults).toEqual([]);
});

async function open(address, options = {}) {
  opened = await openPage(browser, new URL(address, dev.url).href, options);
  return opened.page;
}

/** Waits until the element's text, with its white space collapsed, holds this. */
const shows = (locator, text) =>
  expect.poll(async () => (await locator.innerText()).replace(/\s+/g, ' '), poll).toMatch(text);
const isFocused = (locator) => locator.evaluate((element) => element === document.activeElement);

async function tabTo(page, locator) {
  await locator.waitFor();
  for (let presses = 0; presses < 60 && !(await isFocused(locator)); presses++) await page.keyboard.press('Tab');
  expect(await isFocused(locator)).toBe(true);
}

describe('the dashboard', () => {
  it('gives the state of the cluster at a glance', async () => {
    const main = (await open('/')).getByRole('main');
    await shows(main, /gpu 50% ?12 of 24 8 more asked for/);
    await shows(main, /Asks 3 ?waiting 4 placed on 7 nodes/);
    await shows(main, 'ml 12 – 12 8 train 12 4 – 8');
    await shows(main, 'train root.ml.train Queue at its max');
    expect(await main.getByRole('slider').getAttribute('aria-valuetext')).toBe('now: ml 12, web 0');
  });

  it('follows the chosen resource, partition and cluster, and goes back', async () => {
    const page = await open('/#/queues');
    const main = page.getByRole('main');
    await page.getByLabel('Resource').selectOption('memory');
    await shows(main, 'train 192 GiB');
    await page.getByLabel('Partition').selectOption('spare');
    await shows(main, 'elsewhere');
    await page.getByLabel('Cluster').selectOption('jobs');
    await expect.poll(() => main.innerText(), poll).not.toMatch(/elsewhere|Loading/);
    await page.goBack();
    await shows(main, 'elsewhere');
  });

  it('finds why an application waits, by keyboard alone', async () => {
    const page = await open('/');
    await tabTo(page, page.getByRole('link', { name: 'Applications' }));
    await page.keyboard.press('Enter');
    await page.getByRole('link', { name: hostile }).waitFor();
    await page.getByRole('searchbox').waitFor();
    await page.keyboard.press('/');
    await page.keyboard.type('ALICE');
    await page.waitForURL(/search=ALICE/);
    await page.getByRole('link', { name: hostile }).waitFor({ state: 'detached' });
    const link = page.getByRole('link', { name: 'train', exact: true });
    await tabTo(page, link);
    await page.keyboard.press('Enter');
    const panel = page.getByRole('complementary');
    await shows(panel, /2 asks Queue at its max .*root\.ml.* 3 allocations/);
    expect(await isFocused(panel)).toBe(true);
    await page.keyboard.press('Escape');
    await panel.waitFor({ state: 'detached' });
    expect(await isFocused(link)).toBe(true);
  });

  it('walks the node map and folds the queue tree by keyboard', async () => {
    const page = await open('/#/nodes?search=node-');
    const node = (id) => page.getByRole('option', { name: `${id}:` });
    await tabTo(page, node('node-0'));
    for (const key of ['ArrowRight', 'ArrowDown', 'Enter']) await page.keyboard.press(key);
    await shows(page.getByRole('complementary'), /node-4 .* si\/zone b/);
    await page.keyboard.press('Escape');
    await expect.poll(() => isFocused(node('node-4')), poll).toBe(true);
    expect(await page.locator('.cell[tabindex="0"]').count()).toBe(1);

    await tabTo(page, page.getByRole('link', { name: 'Queues' }));
    await page.keyboard.press('Enter');
    await tabTo(page, page.getByRole('button', { name: 'Queues under root.ml' }));
    await page.keyboard.press('Space');
    await page.getByRole('link', { name: 'train' }).waitFor({ state: 'detached' });
  });

  it('keeps hostile names as text in every view', async () => {
    const page = await open('/');
    const name = encodeURIComponent(hostile);
    for (const [route, text] of [
      ['queues?open=root.ml.train', `note ${hostile}`],
      [`nodes?open=${name}`, `Taints spot Attributes`],
      [`applications?open=${name}`, `User bob`],
      [`applications?show=rejected`, 'lost'],
      ['demand', 'disk=ssd'],
      ['events', 'Latest events'],
    ]) {
      await page.goto(`${dev.url}/#/${route}`);
      await shows(page.getByRole('main'), text);
      await shows(page.getByRole('main'), hostile.slice(0, 28));
      expect(await page.locator('main img').count()).toBe(0);
    }
  });

  it('is one where the browser refuses to make markup of a string', async () => {
    const page = await open('/');
    await expect(page.evaluate((html) => document.body.insertAdjacentHTML('beforeend', html), '<b>')).rejects.toThrow(
      /TrustedHTML/,
    );
    await expect.poll(() => opened.faults.length, poll).toBeGreaterThan(0);
    opened.faults = [];
  });

  it.each(['light', 'dark'])('is legible in the %s theme', async (colorScheme) => {
    const page = await open('/', { colorScheme });
    for (const route of [
      ...Object.keys(views),
      'queues?open=root.ml',
      'nodes?open=node-0',
      'applications?open=train',
    ]) {
      await page.goto(`${dev.url}/#/${route}`);
      await shows(page.locator('h1'), views[route.split('?')[0]]);
      await expect.poll(() => page.locator('.loading').count(), poll).toBe(0);
      await photograph(page, `${colorScheme}-${route.replace(/\W.*/, '-open')}`);
      expect([route, await faintTexts(page), await page.getByRole('alert').count()]).toEqual([route, [], 0]);
    }
  });

  it("remembers a theme chosen over the system's", async () => {
    const page = await open('/', { colorScheme: 'dark' });
    const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
    const dark = await background();
    await page.getByLabel('Theme').selectOption('light');
    await expect.poll(background, poll).not.toBe(dark);
    await page.reload();
    await expect.poll(background, poll).not.toBe(dark);
  });

  it('fits a phone', async () => {
    const page = await open('/', { viewport: { width: 390, height: 1400 } });
    await shows(page.getByRole('main'), 'Queue at its max');
    await photograph(page, 'phone');
    expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(390);
  });

  it('shows events as they happen, and accounts by user', async () => {
    const page = await open('/#/events');
    await shows(page.getByRole('main'), 'root.web');
    await send('ApplicationRequest', { new: [anApplication('latecomer', 'root.web')] });
    await shows(page.getByRole('main'), 'Queue root.web add · app latecomer');
    await page.getByRole('link', { name: 'Accounting' }).click();
    await shows(page.getByRole('region', { name: 'By user' }), /alice [\d.]+$/);
  });

  it('shows jobs and follows their logs, only with the link from the command', async () => {
    const script = `echo "$0"; echo oops >&2; until [ -e "$1" ]; do sleep 0.1; done; echo finished; exit 3`;
    const run = (...args) => runCli(['run', '--detach', '--data', dev.dataDir, ...args], { built: true });
    const id = (await run('--', 'sh', '-c', script, hostile, `${dev.dataDir}/go`)).stdout.trim();
    const tooLarge = (await run('--cpu', '5000', '--', 'true')).stdout.trim();
    const page = await open(`/#/jobs?open=${id}`);
    await shows(page.getByRole('main'), /^Jobs Jobs are private .* prints\.$/);

    await page.goto((await runCli(['dashboard', '--data', dev.dataDir], { built: true })).stdout.trim());
    await page.waitForURL(/#\/overview$/);
    await page.getByRole('link', { name: 'Jobs' }).click();
    await page.getByRole('link', { name: tooLarge }).waitFor();
    await photograph(page, 'jobs');
    await page.getByRole('link', { name: tooLarge }).click();
    await shows(page.getByRole('complementary'), /Why it waits .*host/);
    await page.getByRole('link', { name: id }).click();
    await shows(page.getByRole('log'), hostile);
    await run('--cpu', '100m', '--', 'touch', `${dev.dataDir}/go`);
    await shows(page.getByRole('log'), 'finished');
    await shows(page.getByRole('complementary'), 'State failed Exit status 3');
    await photograph(page, 'job-open');
    expect((await page.getByRole('log').innerText()).trim().split('\n').sort()).toEqual([hostile, 'finished', 'oops']);
    expect(await page.locator('main img').count()).toBe(0);
  });

  it('explains an empty scheduler, keeps the last answer through an outage, and recovers', async () => {
    const other = await startDev({ built: true });
    const page = await open(other.url);
    await shows(page.getByRole('main'), 'No cluster yet');
    await photograph(page, 'empty');
    await smallCluster(other);
    await shows(page.getByRole('main'), '12 of 24');
    await other.stop();
    await shows(page.getByRole('main'), /does not answer.* 12 of 24/);
    await photograph(page, 'outage');
    await startDev({ built: true, dataDir: other.dataDir, port: other.port });
    await expect.poll(() => page.getByRole('alert').count(), poll).toBe(0);
    await page.goto(`${other.url}/#/overview?partition=gone`);
    await shows(page.getByRole('alert'), 'Cluster small has no partition gone');
  });
});
