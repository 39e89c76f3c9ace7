const MAX_REASON_LENGTH = 400;

/** Extracts core's reason from the Rust debug text around it, which can contain a whole event with its payloads. */
export function extractCoreReason(message: string): string {
  const quoted = /(?:message: |Nondeterminism\(|Fatal\()"((?:[^"\\]|\\.)*)"/s.exec(message)?.[1];
  const reason = (quoted?.replace(/\\(["'\\])/g, '$1') ?? message)
    .replace(/(?:event )?HistoryEvent\(id: (\d+), (?:Some\()?(\w+)\)+/g, 'event $1 ($2)')
    .replace(/:? \w+ \{ .*/s, '');
  return reason.length > MAX_REASON_LENGTH ? `${reason.slice(0, MAX_REASON_LENGTH)}…` : reason;
}
