import { spawnSync } from 'node:child_process';

/** Kills the POSIX process group of a process that was started `detached`. The process itself may have exited. */
export function killProcessGroup(pid: number | undefined): void {
  try {
    if (pid) process.kill(-pid, 'SIGKILL');
  } catch {
    // The group is empty, or the platform has no process groups.
  }
}

/** Kills a running process that was started `detached`, with its descendants. */
export function killProcessTree(pid: number | undefined): void {
  if (pid && process.platform === 'win32') spawnSync('taskkill', ['/pid', String(pid), '/t', '/f']);
  else killProcessGroup(pid);
}

/** Kills this process immediately, with its descendants. */
export function killOwnProcessGroup(): void {
  killProcessTree(process.pid);
  process.kill(process.pid, 'SIGKILL');
}
