// Text with every character and sequence that some reader of a report interprets.
import * as fc from 'fast-check';
import { createExplorationReportWithText, createRehearsalReport, createReportWithText } from './report-builders.js';

const SPECIAL_SEQUENCES = [
  ...'<>&"\'`|\\*_~#[]()!:,%$@=-+/. \t\n\r\0\u001b\u0007\u0085\u009b\u00a0\u2028\u202e\ufeff\uffff',
  ...[
    '\ud800',
    '\udc00',
    '😀',
    'a',
    '1',
    '1.',
    '```',
    '  ',
    '    ',
    '\r\n',
    '\n\n',
    '---',
    '::',
    '\n::error::x',
    '##[error]',
    '##vso[x]',
  ],
  ...['%0A', '%25', '&amp;', '&#65;', ']]>', '<!--', '</script>', '</details>', '<img src=x>', '[a](b)', '\u001b[31m'],
  ...[
    '@team',
    '#12',
    'GH-3',
    ':tada:',
    'www.a.example',
    'https://a.example',
    'a@b.example',
    '/close',
    '[[ATTACHMENT|x]]',
  ],
  '`replay-check rehearse`',
];
export const arbitraryText = fc.oneof(
  { weight: 5, arbitrary: fc.string({ unit: fc.constantFrom(...SPECIAL_SEQUENCES), maxLength: 8 }) },
  fc.string({ unit: 'binary' }),
);
export const SEED = 20_270_102;
export const sampleTexts = async (numRuns) => [
  ...SPECIAL_SEQUENCES,
  ...(await fc.sample(arbitraryText, { seed: SEED, numRuns })),
];
export const createReportsWithText = (text) => [
  createReportWithText(text),
  createRehearsalReport({ text, upgrade: 'breaks' }),
  createExplorationReportWithText(text),
];
