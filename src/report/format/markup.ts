import { escapeText } from './text.js';

/** HTML or XML that is already escaped. */
export interface Markup {
  readonly markup: string;
}

type MarkupPart = Markup | string | number | false | undefined | readonly MarkupPart[];

const ENTITIES: Readonly<Record<string, string>> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

/** Text for an element, or for an attribute in double quotes. */
function escapeMarkup(text: string): string {
  return escapeText(text).replace(/[&<>"]/g, (char) => ENTITIES[char] as string);
}

function serializePart(part: MarkupPart): string {
  if (typeof part === 'string') return escapeMarkup(part);
  if (typeof part === 'number') return String(part);
  if (!part) return '';
  return 'markup' in part ? part.markup : part.map(serializePart).join('');
}

/** A template in which every string is escaped. `false` and `undefined` render as empty strings. */
export function markup(template: TemplateStringsArray, ...parts: readonly MarkupPart[]): Markup {
  return { markup: template.reduce((text, piece, index) => text + serializePart(parts[index - 1]) + piece) };
}
