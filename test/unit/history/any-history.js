// Valid histories that end with an event of any type, filled with any values that the SDK's own schema allows.
import * as fc from 'fast-check';
import { History } from './samples.js';

const text = fc.string({ unit: 'binary', maxLength: 6 });
const bytes = fc.uint8Array({ maxLength: 8 }).map((array) => Buffer.from(array));
const nanos = fc.integer({ min: 0, max: 999_999_999 });
const encoding = fc.constantFrom('json/plain', 'binary/plain', 'binary/encrypted').map((name) => Buffer.from(name));

const LEAVES = {
  string: text,
  bool: fc.boolean(),
  bytes,
  int32: fc.integer(),
  uint32: fc.nat(),
  int64: fc.bigInt({ min: -(2n ** 63n), max: 2n ** 63n - 1n }).map(String),
  double: fc.double({ min: 0.001, max: 1e9, noNaN: true }),
  float: fc.integer({ min: -99, max: 99 }).map((n) => n / 4),
  Timestamp: fc.record({ seconds: fc.integer({ min: -1e10, max: 1e11 }), nanos }),
  Duration: fc.record({ seconds: fc.integer({ min: 0, max: 3e11 }), nanos }),
  Payload: fc.record({ metadata: fc.record({ encoding }), data: bytes }),
};

function createMessageArbitrary(type, depth, includesField = () => true) {
  // A message has at most one member of a oneof.
  const groups = new Map();
  for (const field of type.fieldsArray.filter(includesField)) {
    const { name, resolvedType, repeated, map, partOf } = field.resolve();
    const leaf = resolvedType?.values
      ? fc.constantFrom(...Object.values(resolvedType.values))
      : LEAVES[resolvedType?.name ?? field.type];
    if (!leaf && depth === 0) continue;
    let value = leaf ?? createMessageArbitrary(resolvedType, depth - 1);
    if (repeated) value = fc.array(value, { maxLength: 2 });
    if (map) value = fc.dictionary(text, value, { maxKeys: 2, noNullPrototype: true });
    const group = partOf ?? field;
    groups.set(group, [...(groups.get(group) ?? []), fc.record({ [name]: value }, { requiredKeys: [] })]);
  }
  return fc
    .tuple(...[...groups.values()].map((members) => fc.oneof(...members)))
    .map((parts) => Object.assign({}, ...parts));
}

const Event = History.fields.events.resolve().resolvedType;
const { values: eventTypes } = Event.fields.eventType.resolve().resolvedType;
const getAttributesField = (name) =>
  `${name.toLowerCase().replace(/_(.)/g, (_, letter) => letter.toUpperCase())}EventAttributes`;
const event = (name, attributes = {}) => ({
  eventType: eventTypes[`EVENT_TYPE_${name}`],
  [getAttributesField(name)]: attributes,
});

/** The event that others of its family refer to. */
const INITIATING_EVENTS = [
  [/WORKFLOW_TASK/, 'WORKFLOW_TASK_SCHEDULED'],
  [/ACTIVITY_TASK/, 'ACTIVITY_TASK_SCHEDULED'],
  [/NEXUS/, 'NEXUS_OPERATION_SCHEDULED'],
  [/TIMER/, 'TIMER_STARTED'],
  [/CHILD/, 'START_CHILD_WORKFLOW_EXECUTION_INITIATED'],
  [/SIGNAL/, 'SIGNAL_EXTERNAL_WORKFLOW_EXECUTION_INITIATED'],
  [/./, 'REQUEST_CANCEL_EXTERNAL_WORKFLOW_EXECUTION_INITIATED'],
];
const START = { workflowType: { name: 'w' }, taskQueue: { name: 'q' }, workflowTaskTimeout: { seconds: 10 } };
const REFERENCES = { scheduledEventId: 2, startedEventId: 2, initiatedEventId: 2 };

function createHistoryEndingWith(name, rest, attributes) {
  const events = [];
  if (name !== 'WORKFLOW_EXECUTION_STARTED') {
    events.push(
      event('WORKFLOW_EXECUTION_STARTED', START),
      event(INITIATING_EVENTS.find(([family]) => family.test(name))[1]),
    );
  }
  if (name === 'WORKFLOW_TASK_COMPLETED') events.push({ eventTime: {}, ...event('WORKFLOW_TASK_STARTED', REFERENCES) });
  events.push({ ...rest, ...event(name, { ...attributes, ...(events.length === 0 ? START : REFERENCES) }) });
  const history = History.fromObject({ events: events.map((item, index) => ({ ...item, eventId: index + 1 })) });
  return History.decode(History.encode(history).finish());
}

const shared = createMessageArbitrary(Event, 3, (field) => !field.partOf && !/^event(Id|Type|Time)$/.test(field.name));

export const historyArbitrary = fc.oneof(
  ...Object.keys(eventTypes)
    .slice(1)
    .map((fullName) => {
      const name = fullName.replace('EVENT_TYPE_', '');
      const attributes = createMessageArbitrary(Event.fields[getAttributesField(name)].resolve().resolvedType, 3);
      return fc
        .tuple(shared, LEAVES.Timestamp, attributes)
        .map(([rest, eventTime, values]) => createHistoryEndingWith(name, { ...rest, eventTime }, values));
    }),
);
