import type { History, HistoryEvent, Payload } from '../../core/history/history.js';
import { getPayloadEncoding } from '../../core/history/payload.js';
import { toMilliseconds } from '../../core/history/proto-values.js';
import { TextScrubber, type TextScrubberOptions } from '../../core/privacy/text-scrubber.js';
import { EVENT_TYPE, SCHEMA } from '../history/schema.js';

type Message = Record<string, unknown>;

/** By event id: substitutes for scrubbed values, both as JSON text. */
export type ValueCorrections = ReadonlyMap<number, ReadonlyMap<string, string>>;

/** By `Message.field`: names from the code, which replay compares. Every other string is scrubbed, a newer server's too. */
const PRESERVED_FIELDS =
  /^(WorkflowType\.name|ActivityType\.name|\w+\.markerName|WorkflowTaskCompletedMetadata\.\w+|\w*Nexus\w+\.(service|operation|endpoint))$/;
const PRESERVED_METADATA_KEYS = ['encoding', 'type', 'messageType'];
/** The ids that the SDK generates from a counter. */
const SEQUENCE_NUMBER = /^\d{1,5}$/;

/** The events with their text and numbers replaced. Fields that are not in the schema are omitted. */
export function scrubEvents(
  { events, runId }: History,
  options: Omit<TextScrubberOptions, 'runStartMs'>,
  corrections: ValueCorrections,
): HistoryEvent[] {
  const scrubber = new TextScrubber({ ...options, runStartMs: toMilliseconds(events[0]?.eventTime) });
  scrubber.preserveToken(runId);
  // A timer's duration stays in its event, so a payload that it was computed from must keep it too.
  for (const { timerStartedEventAttributes: timer } of events) {
    const durationMs = timer && toMilliseconds(timer.startToFireTimeout);
    for (const unitMs of durationMs ? [1, 1000, 60_000] : [])
      scrubber.preserveToken(String(Number(durationMs) / unitMs));
  }

  const scrubId = (id: string): string => (SEQUENCE_NUMBER.test(id) ? id : scrubber.scrubText(id));

  function scrubString(value: string, fieldPath: string): string {
    if (PRESERVED_FIELDS.test(fieldPath)) return value;
    if (/\.(activityId|timerId)$/.test(fieldPath)) return scrubId(value);
    // A run id is random, and seeds the workflow's own random numbers.
    if (/runId$/i.test(fieldPath)) scrubber.preserveToken(value);
    return scrubber.scrubText(value);
  }

  function scrubPayload(payload: Payload): Payload {
    const metadata = Object.entries(payload.metadata ?? {}).filter(([name]) => PRESERVED_METADATA_KEYS.includes(name));
    const data = Buffer.from(payload.data ?? []);
    const json = getPayloadEncoding(payload).startsWith('json/') ? scrubber.scrubJson(data.toString()) : undefined;
    return {
      metadata: Object.fromEntries(metadata),
      data: json === undefined ? scrubber.scrubBytes(data) : Buffer.from(json),
    };
  }

  function scrubValue(value: unknown, type: string, fieldPath: string): unknown {
    if (type === 'string') return scrubString(value as string, fieldPath);
    if (type === 'bytes') return scrubber.scrubBytes(value as Uint8Array);
    if (type.endsWith('.Payload')) return scrubPayload(value as Payload);
    const hasText = SCHEMA[type]?.fields && !type.startsWith('google.');
    return hasText ? scrubMessage(value as Message, type) : value;
  }

  function scrubMapEntry(
    [key, value]: [string, unknown],
    type: string,
    fieldPath: string,
    owner: Message,
  ): [string, unknown] {
    if (key === 'TemporalChangeVersion' || owner.markerName === 'core_patch') return [key, value];
    if (owner.markerName === 'core_local_activity' && key === 'data') {
      const [payload] = (value as { payloads: Payload[] }).payloads;
      const markerData = JSON.parse(Buffer.from(payload?.data ?? []).toString());
      const data = Buffer.from(JSON.stringify({ ...markerData, activity_id: scrubId(markerData.activity_id) }));
      return [key, { payloads: [{ metadata: payload?.metadata, data }] }];
    }
    return [scrubber.scrubKey(key), scrubValue(value, type, fieldPath)];
  }

  function scrubMessage(message: Message, type: string): Message {
    const scrubbed: Message = {};
    const typeName = type.slice(type.lastIndexOf('.') + 1);
    for (const field of Object.keys(message)) {
      const [definition, value] = [SCHEMA[type]?.fields?.[field], message[field]];
      if (!definition || value == null) continue;
      const fieldPath = `${typeName}.${field}`;
      if (definition.keyType)
        scrubbed[field] = Object.fromEntries(
          Object.entries(value).map((entry) => scrubMapEntry(entry, definition.type, fieldPath, message)),
        );
      else if (definition.rule)
        scrubbed[field] = (value as unknown[]).map((item) => scrubValue(item, definition.type, fieldPath));
      else scrubbed[field] = scrubValue(value, definition.type, fieldPath);
    }
    return scrubbed;
  }

  return events.map((event, index) => {
    // A marker is a command too, but contains what a local activity returned.
    scrubber.isWorkflowOutput =
      Boolean(event.workflowExecutionUpdateCompletedEventAttributes) ||
      (!event.markerRecordedEventAttributes &&
        Object.values(event).some((attributes) => Number(attributes?.workflowTaskCompletedEventId) > 0));
    scrubber.corrections = corrections.get(index + 1);
    return scrubMessage(event as Message, EVENT_TYPE);
  });
}
