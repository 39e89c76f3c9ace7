// Sample histories, and the SDK's own codecs as the independent oracle for the reader.
import fs from 'node:fs';
import path from 'node:path';
import { historyFromJSON, historyToJSON } from '@temporalio/common/lib/proto-utils';
import proto from '@temporalio/proto';
import { encodeHistory } from '../../../src/harness/history/encode.js';
import { parseHistories } from '../../../src/harness/history/read.js';

export const { History } = proto.temporal.api.history.v1;

export const getFixturePath = (...parts) => path.join(import.meta.dirname, '../../../fixtures', ...parts);

export const readSample = (name) => fs.readFileSync(getFixturePath('forms/histories', name));

/** A fresh copy of a 75-event history in standard JSON, to edit. */
export const loadRichHistory = () => JSON.parse(readSample('cli-json.json'));

export const parseJson = (json) => parseHistories(Buffer.from(JSON.stringify(json)));

/** What core would receive for these events, decoded and written as JSON by the SDK. */
export const decodeWithSdk = (events) => JSON.parse(historyToJSON(History.decode(encodeHistory(events))));

/** What the SDK alone makes of standard JSON. */
export const normalizeWithSdk = (json) => JSON.parse(historyToJSON(historyFromJSON(json)));

export const toBase64 = (text) => Buffer.from(text).toString('base64');

/** Rewrites each value of some JSON, from the inside out. */
export const rewriteJson = (json, change) => JSON.parse(JSON.stringify(json), change);
