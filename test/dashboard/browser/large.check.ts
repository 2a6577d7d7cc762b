import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { expect, it } from 'vitest';
import { renderReport } from '../../../lib/report/report.ts';
import { aLargeRun } from '../../report/runs.ts';
import { startDev } from '../../support/dev.ts';
import { tempDir } from '../../support/temp.ts';
import { faintTexts, launchChromium, openPage, photograph } from './chromium.ts';
import { largeCluster } from './clusters.ts';

// What keeps the page quick is asserted: small answers and a small document. Times are only printed.
it('reads and draws little of a cluster of 5,000 nodes and 100,000 asks', { timeout: 600_000 }, async () => {
  const [browser, dev] = await Promise.all([launchChromium(), startDev({ built: true })]);
  await largeCluster(dev);
  const { page, faults } = await openPage(browser, `${dev.url}/#/jobs`);
  const lines = [];
  for (const [route, sign] of [
    ['overview', page.getByText('Cluster full').first()],
    ['queues', page.getByText('team-198')],
    ['nodes', page.locator('[data-node="node-4999"]')],
    ['nodes?search=zone-3', page.getByText('1,250 of 5,000 nodes')],
    ['applications', page.getByText('Cluster full').first()],
    ['applications?search=huge&open=huge', page.getByText(/ and [\d,]{5,6} more$/)],
    ['demand', page.getByText('60,000 asks')],
    ['accounting', page.getByText('alice')],
    ['events', page.getByText('100 of 1,000')],
  ]) {
    const started = performance.now();
    await page.goto(`${dev.url}/#/${route}`);
    await sign.waitFor();
    lines.push(`${route}: ${Math.round(performance.now() - started)} ms`);
    await photograph(page, `large-${route.replace(/\W.*/, '-more')}`);
    const { elements, bytesMax } = await page.evaluate(() => {
      const sizes = performance.getEntriesByType('resource').map((entry) => entry.decodedBodySize);
      performance.clearResourceTimings();
      return { elements: document.querySelectorAll('*').length, bytesMax: Math.max(0, ...sizes) };
    });
    expect(elements, route).toBeLessThan(6000);
    expect(bytesMax, route).toBeLessThan(1_000_000);
  }
  console.log(lines.join('\n'));

  await page.goto(`${dev.url}/#/applications`);
  await page.getByRole('link', { name: 'app-0', exact: true }).waitFor();
  await page.getByRole('button', { name: 'Next' }).click();
  await page.getByRole('link', { name: 'app-120', exact: true }).waitFor();
  await page.getByRole('button', { name: 'Previous' }).click();
  await page.getByRole('link', { name: 'app-0', exact: true }).waitFor();
  expect(faults).toEqual([]);
});

it.each(['light', 'dark'])('shows a report of 200 queues and 100,000 asks, in the %s theme', async (colorScheme) => {
  const file = join(tempDir(), 'report.html');
  writeFileSync(file, renderReport([aLargeRun(500)]));
  const { page, faults } = await openPage(await launchChromium(), pathToFileURL(file).href, { colorScheme });
  await photograph(page, `report-${colorScheme}`);
  expect(await page.locator('figure:visible').count()).toBe(200);
  await page.getByText('memory 200 queues').press('Enter');
  expect(await page.locator('figure:visible').count()).toBe(400);
  await page.locator('figure').nth(4).scrollIntoViewIfNeeded();
  await photograph(page, `report-${colorScheme}-usage`);
  expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(1440);
  expect([await faintTexts(page), faults]).toEqual([[], []]);
});
