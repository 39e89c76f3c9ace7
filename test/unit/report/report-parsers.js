// Parses reports as their consumers do.
import fs from 'node:fs';
import Ajv from 'ajv';
import { XMLParser, XMLValidator } from 'fast-xml-parser';
import { expect } from 'vitest';

/** The lines of a log that GitHub's runner would run as commands. */
export function listWorkflowCommands(log) {
  return log.split(/\r\n|[\r\n]/).flatMap((line) => {
    const [, level, properties = '', message] = /^\s*::([^ ]*?)(?: (.*?))?::(.*)$/s.exec(line) ?? [];
    if (level === undefined) return /^\s*::|##\[/.test(line) ? [{ level: 'other', line }] : [];
    const decodeEscapes = (text, codes) => text.replace(codes, decodeURIComponent);
    const pairs = properties.split(',').map((pair) => /^([^=]*)=?(.*)$/s.exec(pair));
    const decoded = pairs.map(([, key, value]) => [key, decodeEscapes(value, /%(0D|0A|3A|2C|25)/g)]);
    return [{ level, ...Object.fromEntries(decoded), message: decodeEscapes(message, /%(0D|0A|25)/g) }];
  });
}

export function readXml(xml, options = {}) {
  // The characters of XML 1.0, which the validator does not check.
  expect(xml).toMatch(/^[\t\n\u0020-\ud7ff\ue000-\ufffd\u{10000}-\u{10ffff}]*$/u);
  expect(XMLValidator.validate(xml)).toBe(true);
  const defaults = { ignoreAttributes: false, attributeNamePrefix: '', parseTagValue: false, trimValues: false };
  return new XMLParser({ ...defaults, ...options }).parse(xml);
}

/** The root of a JUnit file, and its cases. It checks every total on the way. */
export function readJunit(xml) {
  const { testsuites: root } = readXml(xml, { isArray: (name) => name === 'testsuite' || name === 'testcase' });
  const countOutcomes = (cases) => ({
    tests: String(cases.length),
    failures: String(cases.filter((item) => item.failure).length),
    errors: String(cases.filter((item) => item.error).length),
  });
  for (const suite of root.testsuite) expect(suite).toMatchObject(countOutcomes(suite.testcase));
  const cases = root.testsuite.flatMap((suite) => suite.testcase);
  expect(root).toMatchObject(countOutcomes(cases));
  return { ...root, cases };
}

export function getOutcome(testcase) {
  return ['failure', 'error', 'skipped'].find((key) => key in testcase) ?? 'pass';
}

export function readStoredSchema(file, reviver) {
  return JSON.parse(fs.readFileSync(new URL(`../../../schemas/${file}`, import.meta.url), 'utf8'), reviver);
}

/** The paths at which a value breaks a published schema. Objects are closed here, to catch a key that the types lack. */
export function findSchemaErrors(name, value) {
  const closed = (_, part) => (part?.type === 'object' ? { additionalProperties: false, ...part } : part);
  const validate = new Ajv({ strictTuples: false }).compile(readStoredSchema(`${name}.schema.json`, closed));
  return validate(value) ? [] : validate.errors.map(({ instancePath }) => instancePath);
}
