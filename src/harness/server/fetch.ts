import protobuf from 'protobufjs/light.js';
import type { HistorySource } from '../../core/history/history.js';
import { formatRunName, type RunIdentity } from '../../core/selection/run-selection.js';
import type { ServerConnection, WorkflowService } from './server-connection.js';
import { isRunNotFoundError } from './server-errors.js';

/** GetWorkflowExecutionHistory, with the history as bytes: only the process that replays it needs it decoded. */
const MESSAGES = protobuf.Root.fromJSON({
  nested: {
    Execution: { fields: { workflowId: { id: 1, type: 'string' }, runId: { id: 2, type: 'string' } } },
    Request: {
      fields: {
        namespace: { id: 1, type: 'string' },
        execution: { id: 2, type: 'Execution' },
        nextPageToken: { id: 4, type: 'bytes' },
        waitNewEvent: { id: 5, type: 'bool' },
        skipArchival: { id: 7, type: 'bool' },
      },
    },
    Blob: { fields: { data: { id: 2, type: 'bytes' } } },
    Page: {
      fields: {
        history: { id: 1, type: 'bytes' },
        rawHistory: { id: 2, type: 'Blob', rule: 'repeated' },
        nextPageToken: { id: 3, type: 'bytes' },
      },
    },
  },
});

interface HistoryPage {
  readonly history: Uint8Array | readonly [];
  /** In place of `history`, on a server with `frontend.sendRawWorkflowHistory`. Each blob is a `History`. */
  readonly rawHistory: readonly { readonly data: Uint8Array }[];
  readonly nextPageToken: Uint8Array;
}

export type RunSource = HistorySource & RunIdentity & { readonly bytes: Uint8Array };

/** Every page of a run's history, or undefined if the server no longer has the run. */
export async function fetchRun(
  server: ServerConnection,
  namespace: string,
  run: RunIdentity,
): Promise<RunSource | undefined> {
  const pages: Uint8Array[] = [];
  for await (const page of fetchHistoryPages(server, namespace, run)) {
    if (!page) return undefined;
    pages.push(page);
  }
  const { workflowId, runId } = run;
  // Concatenated protobuf messages decode as one merged message.
  return {
    name: formatRunName(namespace, run),
    namespace,
    workflowId,
    runId,
    confidential: true,
    bytes: Buffer.concat(pages),
  };
}

/** A protobuf `History` for each page, or undefined if the run is not found. With `waitNewEvent` it continues until the run closes. */
export async function* fetchHistoryPages(
  server: ServerConnection,
  namespace: string,
  execution: RunIdentity,
  waitNewEvent = false,
): AsyncGenerator<Uint8Array | undefined> {
  let nextPageToken: Uint8Array | undefined;
  do {
    const request = { namespace, execution, nextPageToken, waitNewEvent, skipArchival: true };
    const page = await server.call(namespace, 'other', (service) => fetchPage(service, request));
    if (!page) return yield undefined;
    if (page.history.length > 0) yield page.history as Uint8Array;
    for (const { data } of page.rawHistory) yield data;
    ({ nextPageToken } = page);
  } while (nextPageToken.length > 0);
}

function fetchPage(service: WorkflowService, request: object): Promise<HistoryPage | undefined> {
  return new Promise<Uint8Array | undefined>((resolve, reject) => {
    const method = { name: 'GetWorkflowExecutionHistory' } as never;
    service.rpcImpl?.(method, MESSAGES.lookupType('Request').encode(request).finish(), (error, response) => {
      if (!error) resolve(response ?? new Uint8Array());
      else if (isRunNotFoundError(error)) resolve(undefined);
      else reject(error);
    });
  }).then((response) => response && (MESSAGES.lookupType('Page').decode(response) as unknown as HistoryPage));
}
