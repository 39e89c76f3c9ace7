/** An error that stops the command. The CLI prints the message and the next step, with no stack, and exits 2. */
export class ReplayCheckError extends Error {
  override readonly name = 'ReplayCheckError';
  /** A stable kebab-case name for the cause, such as `bundle-failed`. */
  readonly code: string;
  /** What the user should do about it. */
  readonly next: string | undefined;

  constructor(code: string, message: string, options: { next?: string | undefined; cause?: unknown } = {}) {
    super(message, { cause: options.cause });
    this.code = code;
    this.next = options.next;
  }
}

/** A `ReplayCheckError` as plain data, for reports and for other processes. */
export interface Problem {
  readonly code: string;
  readonly message: string;
  readonly next?: string | undefined;
}

/** The message of anything thrown, errors from another realm included. */
export function getErrorMessage(error: unknown): string {
  return String((error as { message?: unknown } | null)?.message ?? error);
}

export function toProblem(error: unknown): Problem {
  if (error instanceof ReplayCheckError) return { code: error.code, message: error.message, next: error.next };
  return { code: 'unexpected', message: getErrorMessage(error) };
}
