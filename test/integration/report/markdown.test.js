import { execaSync } from 'execa';
import { beforeAll, describe, expect, test } from 'vitest';
import { escapeInline, formatCodeBlock, formatMarkdownTable } from '../../../src/report/format/markdown-text.js';
import { escapeLine, escapeText } from '../../../src/report/format/text.js';
import { createReportsWithText, sampleTexts } from '../../unit/report/arbitrary-text.js';
import { renderReport } from '../../unit/report/report-builders.js';
import { getProgramPath } from './programs.js';

/** HTML, by GitHub's own parser. */
function renderMarkdown(cmark, input) {
  const extensions = ['table', 'autolink', 'strikethrough', 'tasklist', 'footnotes'].flatMap((name) => ['-e', name]);
  return execaSync(cmark, ['--unsafe', ...extensions], { input }).stdout;
}

function extractHtmlText(html) {
  const entities = { '&lt;': '<', '&gt;': '>', '&quot;': '"', '&amp;': '&' };
  return html.replace(/<[^>]*>|&\w+;/g, (found) => entities[found] ?? '');
}

describe("GitHub's Markdown parser", () => {
  let cmark;
  beforeAll(async () => {
    cmark = await getProgramPath('cmark-gfm');
  });
  /** Many documents in one run of the parser. One that leaves a block open takes the next with it. */
  const renderAll = (documents) => {
    const rendered = renderMarkdown(cmark, documents.join('\n\n<hr id="next">\n\n')).split('<hr id="next">\n');
    expect(rendered).toHaveLength(documents.length);
    return rendered;
  };
  const listTags = (html) => [...html.matchAll(/<(\w+|!)/g)].map(([, tag]) => tag);
  const getTextOutsideCode = (html) => extractHtmlText(html.replace(/<code.*?<\/code>/gs, ' '));
  const MARKUP_PATTERN = /[@#$~%&<[]|:\w+:|www\.|GH-\d|!\d|^\//m;

  test.each([
    ['a paragraph', (text) => text, ['p']],
    ['a heading', (text) => `### ${text}`, ['h3']],
    ['a list', (text) => `- ${text}`, ['ul', 'li']],
    ['a table', (text) => formatMarkdownTable([[text]]), ['table', 'thead', 'tr', 'th']],
  ])('shows text as it is in %s', async (_, wrap, tags) => {
    const texts = (await sampleTexts(3000)).filter((text) => escapeLine(text).trim());
    for (const [index, html] of renderAll(texts.map((text) => wrap(escapeInline(text)))).entries()) {
      expect(extractHtmlText(html).trim()).toBe(escapeLine(texts[index]).trim());
      expect(listTags(html).filter((tag) => tag !== 'code')).toEqual(tags);
      expect(getTextOutsideCode(html)).not.toMatch(MARKUP_PATTERN);
    }
  });

  test('shows text as it is in a block of code', async () => {
    const texts = await sampleTexts(1000);
    expect(
      renderAll(texts.map((text) => formatCodeBlock(text))).map((html) => extractHtmlText(html.trimEnd())),
    ).toEqual(texts.map((text) => `${escapeText(text)}\n`));
  });

  test("finds only the reporter's own markup in a report", async () => {
    const allowedTags = 'h2 h3 p strong table thead tbody tr th td ul li pre code details summary'.split(' ');
    const documents = await Promise.all(
      (await sampleTexts(150)).flatMap(createReportsWithText).map((report) => renderReport('markdown', report)),
    );
    for (const [index, html] of renderAll(documents).entries()) {
      expect(
        listTags(html).filter((tag) => !allowedTags.includes(tag)),
        documents[index],
      ).toEqual([]);
      expect(listTags(html).filter((tag) => tag === 'td')).toHaveLength([6, 8, 6][index % 3]);
      expect(getTextOutsideCode(html)).not.toMatch(MARKUP_PATTERN);
    }
  });
});
