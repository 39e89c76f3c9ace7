// Runs one command. Closing this process, or the death of its parent, kills the command and its descendants.
import { execa } from 'execa';
import { serveRpc } from '../process/serve.js';

export interface CommandRequest {
  readonly command: readonly string[];
  readonly shell: boolean;
  /** The command's whole environment. */
  readonly env: NodeJS.ProcessEnv;
  readonly capturesStdout: boolean;
}

const service = {
  async runCommand({ command: [file = '', ...args], shell, env, capturesStdout }: CommandRequest) {
    // A pipe would stay open for as long as anything that the command leaves in the background.
    const stdio = ['ignore', capturesStdout ? 'pipe' : 'inherit', 'inherit'] as const;
    const { exitCode, code, signal, stdout } = await execa(file, args, {
      shell,
      env,
      extendEnv: false,
      stdio,
      reject: false,
    });
    return { exitCode, errorCode: signal ?? code, stdout: String(stdout ?? '') };
  },
};

export type CommandService = typeof service;

serveRpc(service);
