import fs from 'node:fs';
import path from 'node:path';
import { pathToFileURL } from 'node:url';
import { chromium } from 'playwright-core';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { runCliJson } from '../../project.js';
import {
  createChangedFile,
  createCounterexample,
  createExplorationReport,
  createExplorationReportWithText,
  createExploredWorkflow,
  createLargeReport,
  createRehearsalReport,
  createReport,
  createReportWithText,
  renderReport,
} from '../../unit/report/report-builders.js';
import { createChangedProject } from './changed-project.js';
import { getProgramPath } from './programs.js';

let browser;
let page;
let directory;
let checkReport;
let pageCount = 0;
const pageErrors = [];

beforeAll(async () => {
  directory = createChangedProject();
  [{ report: checkReport }, browser] = await Promise.all([
    runCliJson(directory, ['--no-explore', '--no-continue']),
    getProgramPath('chromium').then((executablePath) => chromium.launch({ executablePath })),
  ]);
  page = await browser.newPage({ offline: true, viewport: { width: 1400, height: 900 } });
  page.on('pageerror', (error) => pageErrors.push(error.message));
  page.on('console', (message) => pageErrors.push(message.text()));
  page.on('request', (request) => request.isNavigationRequest() || pageErrors.push(request.url()));
});
afterEach(() => expect(pageErrors.splice(0)).toEqual([]));
afterAll(() => browser?.close());

async function openReport(report, hash = '') {
  const file = path.join(directory, `${pageCount++}.html`);
  fs.writeFileSync(file, await renderReport('html', report));
  await page.goto(pathToFileURL(file) + hash);
}
const getTexts = (selector) => page.locator(selector).allTextContents();
const getRowLabels = async () => (await getTexts('.grid tbody th')).map((label) => path.basename(label, '.json'));
const getFocusedText = () => page.evaluate(() => document.activeElement.textContent);

test('shows the matrix worst first, and a failure with its timelines and its code', async () => {
  await openReport(checkReport);
  expect(await getRowLabels()).toEqual([
    'timerInserted',
    'callsSwapped',
    'stillStuck',
    'argumentChanged',
    'neverPickedUp',
    'refactored',
  ]);
  expect(await getTexts('details[open] .marked .step')).toEqual(['activity charge', 'timer 1s']);
  const [recorded, replayed] = await Promise.all(
    (await page.locator('details[open] .marked .step').all()).map((step) => step.boundingBox()),
  );
  expect([replayed.y, replayed.x > recorded.x]).toEqual([recorded.y, true]);
  expect((await getTexts('details[open] mark'))[0]).toContain('sleep');
  await page.getByRole('button', { name: 'Expand all' }).click();
  await expect(page.getByRole('row', { name: 'input[0].amount 5 500' }).isVisible()).resolves.toBe(true);
});

test('filters rows and findings, and keeps the filters in the address', async () => {
  await openReport(checkReport);
  await page.getByLabel('Failing only').check();
  expect(await getRowLabels()).toEqual(['timerInserted', 'callsSwapped']);
  await page.getByLabel('Search').fill('TIMER 1s');
  await page.reload();
  expect([await getRowLabels(), await getTexts('summary b')]).toEqual([['timerInserted'], ['timerInserted']]);
  await page.getByRole('button', { name: 'Clear' }).click();
  await expect.poll(getRowLabels).toHaveLength(6);
  await openReport(checkReport, '#column=baseline&status=failed');
  expect([await getRowLabels(), await getTexts('summary b')]).toEqual([['stillStuck'], []]);
});

test('works by keyboard', async () => {
  await openReport(checkReport);
  const pressKeys = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };
  await pressKeys('/');
  await page.keyboard.type('order-');
  await page.getByRole('button', { name: 'Clear' }).focus();
  await pressKeys('Tab');
  expect(await getFocusedText()).toBe('✖ nondeterministic');
  await pressKeys('ArrowRight', 'ArrowRight', 'ArrowDown', 'ArrowLeft', 'ArrowLeft', 'Enter');
  expect(await getTexts('dialog[open] h2')).toEqual(['histories/callsSwapped.json · current']);
  await pressKeys('Escape');
  expect(await getFocusedText()).toBe('✖ unsafe');
  await pressKeys('Tab', 'Tab', 'Enter');
  expect(await getTexts('details[open]')).toEqual([]);
  expect(page.url()).toMatch(/#q=order-$/);
});

test.each(['light', 'dark'])('has text that can be read in %s', async (colorScheme) => {
  await page.emulateMedia({ colorScheme });
  await openReport(checkReport);
  await page.getByRole('button', { name: 'Expand all' }).click();
  const { lightness, minContrast } = await page.evaluate(() => {
    const context = new OffscreenCanvas(1, 1).getContext('2d', { willReadFrequently: true });
    const getLuminance = (color) => {
      context.fillStyle = color;
      context.fillRect(0, 0, 1, 1);
      const [r, g, b] = [...context.getImageData(0, 0, 1, 1).data].map(
        (value) => ((value / 255 + 0.055) / 1.055) ** 2.4,
      );
      return 0.2126 * r + 0.7152 * g + 0.0722 * b;
    };
    const getBackgroundLuminance = (node) => {
      const color = getComputedStyle(node).backgroundColor;
      return color === 'rgba(0, 0, 0, 0)' ? getBackgroundLuminance(node.parentElement) : getLuminance(color);
    };
    const contrasts = [...document.querySelectorAll('body *')]
      .filter((node) => node.checkVisibility() && node.firstChild?.nodeType === Node.TEXT_NODE)
      .map((node) => (getLuminance(getComputedStyle(node).color) + 0.05) / (getBackgroundLuminance(node) + 0.05));
    return {
      lightness: getBackgroundLuminance(document.body),
      minContrast: Math.min(...contrasts.map((ratio) => Math.max(ratio, 1 / ratio))),
    };
  });
  expect(lightness > 0.5).toBe(colorScheme === 'light');
  expect(minContrast).toBeGreaterThanOrEqual(4.5);
});

test('shows markup in a history as text', async () => {
  const text = '"><i id=x>a</i></script><!--<script></title>&amp;';
  for (const report of [
    createReportWithText(text),
    createRehearsalReport({ text, upgrade: 'breaks' }),
    createExplorationReportWithText(text),
  ]) {
    await openReport(report);
    await page.locator('.grid tbody button').first().click();
    expect(await page.locator('i, #x').count()).toBe(0);
    for (const selector of ['.grid tbody th', '#findings details > div', '#cell-title', '#cell-body'])
      expect((await getTexts(selector))[0]).toContain(text);
  }
});

test('shows a rehearsal as waiting points against directions', async () => {
  await openReport(createRehearsalReport());
  const grid = page.locator('.grid').first();
  expect((await grid.locator('thead th').allTextContents()).slice(1)).toEqual([
    'upgrade',
    'plain rollback',
    'rollback by declining',
  ]);
  expect(await grid.locator('tbody tr:last-child td').allTextContents()).toEqual([
    '✔ finished',
    '✖ stuck',
    '✔ finished',
  ]);
  expect((await getTexts('.advice pre'))[0]).toContain('patchActivationCallback');
});

test('shows a problem when there is no result', async () => {
  await openReport(createReport([], { problems: [{ code: 'no-histories', message: 'No history was found.' }] }));
  expect(await getTexts('.problem p')).toEqual(['No history was found.']);
});

test('draws only a page of 10,000 results, and searches them all', async () => {
  await openReport(createLargeReport(5000));
  expect(await page.locator('*').count()).toBeLessThan(5000);
  expect(await getTexts('.count')).toEqual(['5,000', '2,500']);
  await page.getByRole('button', { name: 'Show 200 more of 4,800' }).click();
  expect(await getRowLabels()).toHaveLength(400);
  await page.getByLabel('Search').fill('step4998');
  expect([await getRowLabels(), await getTexts('.count')]).toEqual([['run-004998'], ['1 of 5,000', '1 of 2,500']]);
});

test('shows counterexamples, the rollback direction and the coverage of changed code', async () => {
  const counterexamples = [createCounterexample(), createCounterexample({ id: 'order-77', input: '"second"' })];
  const rollback = { counterexample: createCounterexample({ input: '"newer"' }) };
  const workflows = [
    createExploredWorkflow('idle', { skipped: 'unchanged' }),
    createExploredWorkflow('order', { counterexamples, rollbackStatus: 'nondeterministic', rollback }),
  ];
  await openReport(createExplorationReport(workflows, { changedFiles: [createChangedFile('.x+-.')] }));
  expect(await getRowLabels()).toEqual(['order', 'idle']);
  expect(await getTexts('#findings dt:first-child + dd')).toEqual(['{"total": 5001}', '"second"']);
  expect(await getTexts('#findings details[open] thead th')).toEqual(['Event', 'Baseline', 'This build']);
  expect([await getTexts('.executed'), await getTexts('.unexecuted')]).toEqual([
    ['  await step2();'],
    ['  await step4();'],
  ]);

  await page.locator('.grid tbody button').nth(1).click();
  expect(await getTexts('dialog dt:first-child + dd')).toEqual(['"newer"']);
  await page.keyboard.press('Escape');
  await page.getByLabel('unchanged').check();
  expect([await getRowLabels(), await getTexts('#findings details')]).toEqual([['idle'], []]);
});
