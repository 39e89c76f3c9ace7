/** The gRPC metadata key with the `WorkerHost.id` of the worker that polls. */
export const WORKER_HOST_HEADER = 'replay-check-worker-host';
/** The gRPC metadata key with the token of the function step that makes a call. */
export const STEP_HEADER = 'replay-check-step';
