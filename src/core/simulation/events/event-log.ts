import type { google } from '@temporalio/proto';
import { EventType, type EventTypeName } from '../../history/event-type.js';
import type { HistoryEvent } from '../../history/history.js';

/** The `identity` of a generated run's start event. Its payloads are not encoded by any codec. */
export const EXPLORER_IDENTITY = 'replay-check-explorer';

/** The event of a command, which gets its id when the workflow task completes. */
export interface CommandEvent {
  readonly type: EventTypeName;
  readonly getAttributes: () => object;
  eventId?: number;
  /** Core drops a command that is cancelled before it is sent. */
  isDropped?: boolean;
}

/** A time or a duration in milliseconds, as a protobuf message. */
export function toTimestamp(milliseconds: number): google.protobuf.ITimestamp {
  const seconds = Math.floor(milliseconds / 1000) as unknown as google.protobuf.ITimestamp['seconds'];
  return { seconds, nanos: Math.floor(milliseconds % 1000) * 1e6 };
}

/** The history of a simulated run, and its clock. */
export class EventLog {
  readonly events: HistoryEvent[] = [];
  nowMs = 0;
  /** The events that precede `events`, in a run that continues a recorded history. */
  #precedingEventCount = 0;
  #commandEvents: CommandEvent[] = [];

  get length(): number {
    return this.#precedingEventCount + this.events.length;
  }

  get hasUnsentCommands(): boolean {
    return this.#commandEvents.some(({ isDropped }) => !isDropped);
  }

  /** Makes the next event's id `length + 1`. */
  setLength(length: number): void {
    this.events.length = Math.max(Math.min(this.events.length, length - this.#precedingEventCount), 0);
    this.#precedingEventCount = length - this.events.length;
  }

  /** Returns the id of the event. */
  appendEvent(type: EventTypeName, attributes: object): number {
    const eventId = this.length + 1;
    this.events.push({
      eventId,
      eventTime: toTimestamp(this.nowMs),
      eventType: EventType[type],
      [`${type.charAt(0).toLowerCase()}${type.slice(1)}EventAttributes`]: attributes,
    } as unknown as HistoryEvent);
    return eventId;
  }

  /** `attributes` is a function where they refer to the id of an event that may be unsent too. */
  addCommand(type: EventTypeName, attributes: object | (() => object)): CommandEvent {
    const getAttributes = typeof attributes === 'function' ? (attributes as () => object) : () => attributes;
    const event: CommandEvent = { type, getAttributes };
    this.#commandEvents.push(event);
    return event;
  }

  /** Appends the events of the commands that the task with the completed event `taskEventId` has issued. */
  sendCommands(taskEventId: number): void {
    for (const event of this.#commandEvents.splice(0)) {
      if (event.isDropped) continue;
      event.eventId = this.appendEvent(event.type, {
        ...event.getAttributes(),
        workflowTaskCompletedEventId: taskEventId,
      });
    }
  }
}
