import os from 'node:os';
import path from 'node:path';

/** The directory of all caches, or one cache inside it. It is outside the project, so no install there resolves by accident. */
export function getCacheDirectory(...parts: string[]): string {
  const { REPLAY_CHECK_CACHE_DIR, XDG_CACHE_HOME, LOCALAPPDATA } = process.env;
  const userCaches = XDG_CACHE_HOME || LOCALAPPDATA || path.join(os.homedir(), '.cache');
  return path.resolve(REPLAY_CHECK_CACHE_DIR || path.join(userCaches, 'replay-check'), ...parts);
}
