// Formats the JavaScript of generated files.
import { quoteString } from '../../core/findings/patch-advice.js';

const MAX_LITERAL_WIDTH = 80;

export function formatProperty(key: string, code: string): string {
  // As a plain key, this would set the prototype.
  if (key === '__proto__') return `['__proto__']: ${code}`;
  if (!/^[a-z_$][\w$]*$/i.test(key)) return `${quoteString(key)}: ${code}`;
  return key === code && !/^(null|true|false|undefined)$/.test(key) ? key : `${key}: ${code}`;
}

/** An object literal with one property a line. */
export function formatObject(properties: readonly string[]): string {
  return properties.length > 0 ? `{\n${indentCode(properties.map((item) => `${item},`).join('\n'))}\n}` : '{}';
}

/** JSON data as a literal, on one line if it is short. */
export function formatLiteral(value: unknown): string {
  if (typeof value === 'string') return quoteString(value);
  if (typeof value !== 'object' || value === null) return String(value);
  if (Array.isArray(value)) return `[${value.map(formatLiteral).join(', ')}]`;
  const properties = Object.entries(value).map(([key, item]) => formatProperty(key, formatLiteral(item)));
  const line = `{ ${properties.join(', ')} }`;
  return properties.length > 0 && line.length <= MAX_LITERAL_WIDTH ? line : formatObject(properties);
}

/** A line inside a template literal is part of its value, and is not indented. */
export function indentCode(code: string): string {
  return `  ${code.replace(/`[^`]*`|\n(?=.)/g, (match) => (match === '\n' ? '\n  ' : match))}`;
}
