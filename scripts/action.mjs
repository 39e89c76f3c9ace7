// The steps of action.yml. An action is checked out without an install, so this imports only Node's modules.
// It must run on an older Node far enough to report that version.
import { spawnSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { createRequire } from 'node:module';
import path from 'node:path';

const { env } = process;
const REPORTS = { json: 'report.json', junit: 'report.xml', markdown: 'report.md', html: 'report.html' };
/** The flag that names the baseline of each command. */
const BASELINE_FLAGS = { check: '--against', explore: '--against', rehearse: '--from', merge: undefined };
const LOCKFILES = ['package-lock.json', 'npm-shrinkwrap.json', 'pnpm-lock.yaml', 'yarn.lock', 'bun.lock', 'bun.lockb'];
const MIN_NODE_VERSION = 26;

/** @type {(message: string) => never} */
function exitWithError(message) {
  console.log(`::error title=replay-check::${message.replace(/[%\r\n]/g, encodeURIComponent)}`);
  process.exit(2);
}

/** @param {Record<string, string | number>} outputs Each on one line. */
function setOutputs(outputs) {
  fs.appendFileSync(
    env.GITHUB_OUTPUT,
    Object.entries(outputs)
      .map(([name, value]) => `${name}=${value}\n`)
      .join(''),
  );
}

/** @type {(...args: string[]) => { ok: boolean, out: string, errorText: string }} */
function runGit(...args) {
  const { status, stdout, stderr, error } = spawnSync('git', args, { encoding: 'utf8' });
  return { ok: status === 0, out: stdout?.trim() ?? '', errorText: error?.message ?? stderr.trim() };
}

/** Words, grouped by quotes. A backslash that ends a line is dropped, as in a shell. @type {(text: string) => string[]} */
function splitWords(text) {
  const joined = text.replace(/\\\r?\n/g, ' ');
  const word = /(?:[^\s"']|"[^"]*"|'[^']*')+/g;
  if (joined.replace(word, '').trim()) exitWithError('The input "args" has a quote that is not closed.');
  return (joined.match(word) ?? []).map((text) => text.replace(/"([^"]*)"|'([^']*)'/g, '$1$2'));
}

/** The commit that the change would land on, fetched if the checkout lacks it. @returns {string | undefined} */
function fetchBaseCommit() {
  const event = env.GITHUB_EVENT_PATH ? JSON.parse(fs.readFileSync(env.GITHUB_EVENT_PATH, 'utf8')) : {};
  const eventBase = event.pull_request?.base.sha ?? event.merge_group?.base_sha;
  if (!eventBase) return undefined;
  // GitHub checks out a merge of the head into the base branch, which can be newer than the event says.
  const header = runGit('cat-file', 'commit', 'HEAD').out.split('\n\n')[0];
  const [first, second] = [...header.matchAll(/^parent (\w+)$/gm)].map((match) => match[1]);
  const commit = second && second === event.pull_request?.head.sha ? first : eventBase;
  if (runGit('cat-file', '-e', `${commit}^{commit}`).ok) return commit;

  const depth = runGit('rev-parse', '--is-shallow-repository').out === 'true' ? ['--depth=1'] : [];
  const fetched = runGit('fetch', '--quiet', '--no-tags', ...depth, 'origin', commit);
  if (fetched.ok) return commit;
  exitWithError(
    `The base commit ${commit} can't be fetched: ${fetched.errorText}\nGive actions/checkout "fetch-depth: 0", or set the input "against".`,
  );
}

/** @type {(command: string, args: string[]) => string[]} */
function getBaselineArgs(command, args) {
  const flag = BASELINE_FLAGS[command];
  const against = env.ACTION_AGAINST || 'base';
  if (!flag || against === 'config' || args.some((arg) => [flag, '--no-against'].includes(arg.split('=')[0])))
    return [];
  if (against === 'none') return command === 'check' ? ['--no-against'] : [];
  if (against !== 'base') return [`${flag}=${against}`];
  const commit = fetchBaseCommit();
  return commit ? [`${flag}=git:${commit}`] : [];
}

/** The project's own replay-check, so that CI runs the version that its developers run. @returns {string} */
function findCli() {
  try {
    const manifest = createRequire(path.resolve('package.json')).resolve('replay-check/package.json');
    return path.resolve(path.dirname(manifest), JSON.parse(fs.readFileSync(manifest, 'utf8')).bin['replay-check']);
  } catch {
    exitWithError(
      `replay-check is not installed in ${process.cwd()}.\nAdd it to devDependencies, and install them before this step.`,
    );
  }
}

function prepareCommand() {
  if (Number.parseInt(process.versions.node, 10) < MIN_NODE_VERSION) {
    exitWithError(
      `replay-check needs Node.js ${MIN_NODE_VERSION} or later, and this job has ${process.versions.node}.\nGive actions/setup-node "node-version: ${MIN_NODE_VERSION}".`,
    );
  }
  const command = env.ACTION_COMMAND || 'check';
  if (!Object.hasOwn(BASELINE_FLAGS, command))
    exitWithError(`The input "command" must be one of: ${Object.keys(BASELINE_FLAGS).join(', ')}.`);
  findCli();
  const args = splitWords(env.ACTION_ARGS ?? '');
  const baseline = getBaselineArgs(command, args);

  const hashParts = (...parts) =>
    parts
      .reduce((sum, part) => sum.update(part), createHash('sha256'))
      .digest('hex')
      .slice(0, 16);
  const lockfiles = [process.cwd(), runGit('rev-parse', '--show-toplevel').out]
    .flatMap((directory) => LOCKFILES.map((name) => path.join(directory, name)))
    .filter((file) => fs.existsSync(file));
  // Installs hold native code, and links that point into the checkout.
  const prefix = `replay-check-${process.platform}-${process.arch}-node${process.versions.node.split('.')[0]}-${hashParts(process.cwd())}-`;
  setOutputs({
    argv: JSON.stringify([command, ...baseline, ...args]),
    'cache-directory': env.REPLAY_CHECK_CACHE_DIR || path.join(env.RUNNER_TEMP, 'replay-check-cache'),
    'cache-prefix': prefix,
    'cache-key': prefix + hashParts(...baseline, ...lockfiles.map((file) => fs.readFileSync(file))),
  });
}

function runCommand() {
  const [command, ...args] = JSON.parse(env.ACTION_ARGV);
  const reports = fs.mkdtempSync(path.join(env.RUNNER_TEMP, 'replay-check-reports-'));
  const reporters = [
    'terminal',
    'github',
    ...Object.entries(REPORTS).map(([name, file]) => `${name}=${path.join(reports, file)}`),
  ];
  const argv = [findCli(), command, ...reporters.map((reporter) => `--reporter=${reporter}`), ...args];
  const { status } = spawnSync(process.execPath, argv, { stdio: 'inherit' });
  // A process that was killed has no status, and has checked nothing.
  process.exitCode = status ?? 2;
  setOutputs({ 'exit-code': process.exitCode, ...(fs.readdirSync(reports).length > 0 && { reports }) });
}

({ prepare: prepareCommand, run: runCommand })[process.argv[2]]();
