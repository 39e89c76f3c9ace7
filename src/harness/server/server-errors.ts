import { getErrorMessage, ReplayCheckError } from '../../core/error.js';
import type { ServerEndpoint } from './profile.js';

/** The gRPC status codes, by their number. */
const GRPC_STATUSES = [
  'OK',
  'CANCELLED',
  'UNKNOWN',
  'INVALID_ARGUMENT',
  'DEADLINE_EXCEEDED',
  'NOT_FOUND',
  'ALREADY_EXISTS',
  'PERMISSION_DENIED',
  'RESOURCE_EXHAUSTED',
  'FAILED_PRECONDITION',
  'ABORTED',
  'OUT_OF_RANGE',
  'UNIMPLEMENTED',
  'INTERNAL',
  'UNAVAILABLE',
  'DATA_LOSS',
  'UNAUTHENTICATED',
] as const;

interface GrpcError {
  readonly code?: number;
  readonly details?: string;
  readonly metadata?: { get(key: string): (string | Buffer)[] };
}

export function getGrpcStatus(error: unknown): (typeof GRPC_STATUSES)[number] | undefined {
  return GRPC_STATUSES[(error as GrpcError).code ?? -1];
}

/** Whether a retry may succeed. A server restart can cause any of these statuses. */
export function isTransientError(error: unknown): boolean {
  return /^(CANCELLED|UNKNOWN|DEADLINE_EXCEEDED|RESOURCE_EXHAUSTED|ABORTED|INTERNAL|UNAVAILABLE)$/.test(
    getGrpcStatus(error) ?? '',
  );
}

/** A missing namespace has the same status as a missing run, and must never count as one. */
export function isRunNotFoundError(error: unknown): boolean {
  const [details] = (error as GrpcError).metadata?.get('grpc-status-details-bin') ?? [];
  return getGrpcStatus(error) === 'NOT_FOUND' && !details?.includes('NamespaceNotFoundFailure');
}

/** The error for a failed call, without any credentials that a proxy echoed. */
export function createServerError(
  error: unknown,
  { address, apiKey, metadata, tls }: ServerEndpoint,
): ReplayCheckError {
  if (error instanceof ReplayCheckError) return error;
  const secrets = [apiKey ?? '', ...Object.values(metadata).map((value) => value.replace(/^(Bearer|Basic) /i, ''))];
  const reason = secrets
    .filter((secret) => secret.length >= 4)
    .reduce((text, secret) => text.replaceAll(secret, '***'), (error as GrpcError).details || getErrorMessage(error))
    .replace(/\s*Resolution note:\s*$/, '')
    .replace(/[.\s]+$/, '');
  const createError = (code: string, description: string, next?: string): ReplayCheckError =>
    new ReplayCheckError(code, `The server at ${address} ${description}: ${reason}.`, { next });
  switch (getGrpcStatus(error)) {
    case 'UNAUTHENTICATED':
    case 'PERMISSION_DENIED':
      return createError('server-denied', 'denies access', 'Check the API key or certificate, and the namespace.');
    case 'NOT_FOUND':
      return createError('no-namespace', 'responded', 'Check the name of the namespace.');
    case 'INVALID_ARGUMENT':
      return createError('bad-query', 'rejected the request', 'Try the query with `temporal workflow list --query`.');
    case 'RESOURCE_EXHAUSTED':
      return createError('server-busy', 'is still rate-limiting requests', 'Lower --rps, or try again later.');
    case 'UNAVAILABLE':
    case 'DEADLINE_EXCEEDED':
      return createError(
        'server-unreachable',
        'is not responding',
        tls
          ? 'Check the address and the certificates. TLS is on; --tls=false turns it off.'
          : 'Check the address. TLS is off; --tls turns it on.',
      );
    default:
      return createError('server-failed', 'returned an error');
  }
}
