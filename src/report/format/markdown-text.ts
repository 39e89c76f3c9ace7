// Escapes for GitHub's and GitLab's Markdown. A backslash is not enough there: mentions, references, emoji and links
// are found in the text after it has been parsed. Only code is exempt, so a word that could be interpreted is formatted as code.
import { escapeLine, escapeText } from './text.js';

/** A word that neither parser interprets. A leading slash would be one of GitLab's quick actions. */
const PLAIN_WORD_PATTERN = /^(?!\/)(?!.*(?:www\.|GH-\d))[\p{L}\p{M}\p{N}.,;'"()/?=·→…–‹›✔✖▲○ℹ-]*[:!]?$/iu;

function createFence(text: string, minLength: number): string {
  return '`'.repeat(
    (text.match(/`+/g) ?? []).reduce((maxLength, run) => Math.max(maxLength, run.length + 1), minLength),
  );
}

/** Inline code. */
export function formatCodeSpan(text: string): string {
  return formatCodeSpans(escapeLine(text));
}

/** Pipes stay outside the span, since parsers disagree on a pipe in inline code in a table. */
function formatCodeSpans(line: string): string {
  const formatSpan = (part: string): string => {
    const fence = createFence(part, 1);
    const pad = /^[` ]|[` ]$/.test(part) && /[^ ]/.test(part) ? ' ' : '';
    return part && fence + pad + part + pad + fence;
  };
  return line.split('|').map(formatSpan).join('\\|');
}

/** Text for a paragraph, a heading, a list item or a table cell. */
export function escapeInline(text: string): string {
  return escapeLine(text)
    .trim()
    .replace(/[^ ]+/g, (word) => (PLAIN_WORD_PATTERN.test(word) ? word : formatCodeSpans(word)))
    .replace(/^(?=[-=])|(?<=^\d+)(?=[.)]( |$))/, '\\');
}

export function formatCodeBlock(text: string, language = 'text'): string {
  const fence = createFence(text, 3);
  return `${fence}${language}\n${escapeText(text)}\n${fence}`;
}

/** A paragraph. Multi-line text becomes a code block. */
export function formatParagraph(text: string): string {
  return text.trim().includes('\n') ? formatCodeBlock(text.trimEnd()) : escapeInline(text.trim());
}

/** The cells must be escaped. */
export function formatMarkdownTable([head = [], ...rows]: readonly (readonly string[])[]): string {
  return [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
}
