// Payloads are external input, so these functions accept a value of any shape.

export type JsonRecord = Readonly<Record<string, unknown>>;

export function asRecord(value: unknown): JsonRecord {
  return Object(value);
}

export function asRecordArray(value: unknown): JsonRecord[] {
  return Array.isArray(value) ? value.map(asRecord) : [];
}

export function asString(value: unknown): string | undefined {
  return typeof value === 'string' ? value : undefined;
}

/** The text of a message whose `content` is a string or an array of parts. */
export function getMessageText(message: unknown): string {
  const { content } = asRecord(message);
  const textParts = asRecordArray(content).filter(({ type }) => type !== 'reasoning');
  return asString(content) ?? textParts.map(({ text }) => asString(text) ?? '').join('');
}

/** Splits a conversation into the text of its last user message and the items that follow that message. */
export function splitConversation(conversation: unknown): { prompt: string | undefined; laterItems: JsonRecord[] } {
  const items = asRecordArray(conversation);
  const promptIndex = items.findLastIndex(({ role }) => role === 'user');
  return {
    prompt: asString(conversation) ?? (promptIndex < 0 ? undefined : getMessageText(items[promptIndex])),
    laterItems: items.slice(promptIndex + 1),
  };
}
