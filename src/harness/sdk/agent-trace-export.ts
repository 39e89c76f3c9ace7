/** The global in which every copy of `@openai/agents-core` keeps the trace provider. */
const TRACE_PROVIDER_KEY = Symbol.for('openai.agents.core.traceProvider');

interface TraceProvider {
  setProcessors(processors: object[]): void;
  registerProcessor(processor: object): void;
}

let isExportBlocked = false;

/** Disables trace export in this process. Merely importing `@openai/agents` enables it, to a hosted service. */
export function disableTraceExport(): void {
  if (Object.getOwnPropertyDescriptor(globalThis, TRACE_PROVIDER_KEY)?.set) return;
  let provider: TraceProvider | undefined;
  const set = (newProvider: TraceProvider | undefined): void => {
    provider = newProvider;
    if (!newProvider) return;
    newProvider.setProcessors([]);
    newProvider.registerProcessor = () => {};
    // agents-core registers a processor that exports nothing. The exporter is installed with `setProcessors`.
    newProvider.setProcessors = (processors) => {
      isExportBlocked ||= processors.length > 0;
    };
  };
  set(Reflect.get(globalThis, TRACE_PROVIDER_KEY));
  Object.defineProperty(globalThis, TRACE_PROVIDER_KEY, { get: () => provider, set, configurable: true });
}

/** Returns whether a module has tried to enable the export since `disableTraceExport`. */
export function wasTraceExportBlocked(): boolean {
  return isExportBlocked;
}

/** The preset's name in a build's list of plugins. */
export const AGENTS_PRESET = 'replay-check/openai-agents';
