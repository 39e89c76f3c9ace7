/** Payload paths that differ between replays or package versions with no effect, in the syntax of the config's `ignore`. */
const DEFAULT_IGNORED_PATHS = [
  // Part of `workflowInfo()`, which a workflow may pass on.
  '**.unsafe.isReplaying',
  '**.unsafe.isReplayingHistoryEvents',

  // @temporalio/openai-agents. A serialized run state can be in any payload.
  'invokeModel*Activity:input[0].request.toolsExplicitlyProvided',
  'invokeModel*Activity:input[0].request.tools[*].deferLoading',
  'invokeModel*Activity:input[0].request.**.$schema',
  '**.$schemaVersion',

  // @temporalio/ai-sdk. The `ai` package writes its own version into the user-agent header.
  'invokeModel*:input[0].options.headers.user-agent',
  'invokeModel*:input[0].options.tools[*].inputSchema.$schema',
  'invokeModel*:input[0].options.responseFormat.schema.$schema',
  'invokeEmbeddingModel:input[0].headers.user-agent',
];

/**
 * Compiles the default patterns and `patterns`, such as `input[0].sentAt`, `**.traceId` or `charge:input[*].nonce`.
 * `*` matches one key or index, or a part of one; `**` matches any number of them. A pattern also matches every path
 * below its own. The expressions are tested against `name:path`.
 */
export function compileIgnorePatterns(patterns: readonly string[]): RegExp[] {
  return [...DEFAULT_IGNORED_PATHS, ...patterns].map((pattern) => {
    const [, name = '**', path = ''] = /^(?:([^[]*?):)?(.*)$/s.exec(pattern) ?? [];
    return new RegExp(`^${compileGlob(name)}:${compileGlob(path)}(?:$|[.[])`, 's');
  });
}

function compileGlob(glob: string): string {
  return glob.replace(/\*\*\.?|\*|[^\w]/g, (token) => {
    if (token === '*') return '[^.[\\]]*';
    if (token === '**.') return '(?:.*\\.)?';
    return token === '**' ? '.*' : `\\${token}`;
  });
}
