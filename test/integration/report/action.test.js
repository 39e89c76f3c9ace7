import fs from 'node:fs';
import path from 'node:path';
import { execa, execaSync } from 'execa';
import { beforeAll, describe, expect, test } from 'vitest';
import YAML from 'yaml';
import { createProject, getFixturePath, REPOSITORY_ROOT, writeFiles } from '../../project.js';
import { listWorkflowCommands } from '../../unit/report/report-parsers.js';
import { getProgramPath } from './programs.js';

const action = YAML.parse(fs.readFileSync(path.join(REPOSITORY_ROOT, 'action.yml'), 'utf8'));
const createDirectory = () => createProject({ modules: null });

test('actionlint accepts the action, its steps and the workflows of the docs', async () => {
  const docs = fs.readFileSync(path.join(REPOSITORY_ROOT, 'docs/ci.md'), 'utf8');
  const snippets = [...docs.matchAll(/```yaml\n(.*?)```/gs)].map(([, text]) => text);
  const workflows = snippets
    .filter((text) => YAML.parse(text).jobs)
    .map((text) => text.replaceAll(/OWNER\/replay-check@\w+/g, './'));
  expect(workflows.length).toBeGreaterThan(1);
  // actionlint reads only the metadata of an action, so its steps are given as a workflow too.
  const inputs = Object.fromEntries(Object.keys(action.inputs).map((name) => [name, { type: 'string' }]));
  const outputs = Object.fromEntries(Object.entries(action.outputs).map(([name, { value }]) => [name, value]));
  const job = { 'runs-on': 'ubuntu-latest', outputs, steps: action.runs.steps };
  workflows.push(YAML.stringify({ on: { workflow_call: { inputs } }, jobs: { job } }));

  const cwd = createDirectory();
  writeFiles(cwd, { '.git/HEAD': '', 'action.yml': fs.readFileSync(path.join(REPOSITORY_ROOT, 'action.yml')) });
  writeFiles(cwd, Object.fromEntries(workflows.map((text, index) => [`.github/workflows/${index}.yml`, text])));
  const actionlint = await getProgramPath('actionlint');
  const lint = () =>
    execa(actionlint, {
      cwd,
      reject: false,
      all: true,
      env: { PATH: `${path.dirname(actionlint)}${path.delimiter}${process.env.PATH}` },
    });
  expect(await lint()).toMatchObject({ all: '', exitCode: 0 });
  writeFiles(cwd, { '.github/workflows/0.yml': workflows[0].replace('artifact:', 'artefact:') });
  expect((await lint()).all).toContain('"artefact" is not defined');
});

describe('on a pull request', () => {
  const identity = ['-c', 'user.name=test', '-c', 'user.email=test@example.com', '-c', 'commit.gpgsign=false'];
  const runGit = (cwd, ...args) => execaSync('git', [...identity, ...args], { cwd }).stdout;
  const commits = {};
  let workspace;
  let pullRequest;

  beforeAll(() => {
    const origin = createDirectory();
    const commitFiles = (files) => {
      writeFiles(origin, files);
      runGit(origin, 'add', '.');
      runGit(origin, 'commit', '-qm', 'Change');
      return runGit(origin, 'rev-parse', 'HEAD');
    };
    const readWorkflows = (version) => ({
      'app/workflows.ts': fs.readFileSync(getFixturePath('changes', version, 'workflows.ts')),
    });
    runGit(origin, 'init', '-qb', 'main');
    const history = fs.readFileSync(getFixturePath('changes/histories/timerInserted.json'));
    commits.named = commitFiles({
      ...readWorkflows('before'),
      'app/my histories/a.json': history,
      '.gitignore': 'node_modules',
    });
    commits.tip = commitFiles({ 'README.md': 'The base branch has moved on.' });
    runGit(origin, 'checkout', '-qb', 'change', commits.named);
    commits.head = commitFiles(readWorkflows('after'));
    runGit(origin, 'checkout', '-qb', 'merged', 'main');
    runGit(origin, 'merge', '-qm', 'Merge', 'change');

    workspace = createDirectory();
    runGit(workspace, 'clone', '-q', '--depth=1', `file://${origin}`, '.');
    fs.mkdirSync(path.join(workspace, 'app/node_modules'));
    fs.symlinkSync(REPOSITORY_ROOT, path.join(workspace, 'app/node_modules/replay-check'), 'junction');
    fs.symlinkSync(path.join(REPOSITORY_ROOT, 'node_modules'), path.join(workspace, 'node_modules'), 'junction');
    pullRequest = { pull_request: { base: { sha: commits.named }, head: { sha: commits.head } } };
  });

  /** Runs the action's own shell steps as the runner would, up to the one named. */
  async function runAction(inputs, event, last = 'run') {
    const temp = createDirectory();
    writeFiles(temp, { event: JSON.stringify(event) });
    const defaults = Object.fromEntries(Object.entries(action.inputs).map(([name, input]) => [name, input.default]));
    const context = { inputs: { ...defaults, 'working-directory': 'app', ...inputs }, steps: {} };
    const interpolate = (text) =>
      text.replace(/\$\{\{ (\S+) \}\}/g, (_, name) => name.split('.').reduce((value, key) => value[key], context));
    for (const step of action.runs.steps.filter(({ run }) => run)) {
      const output = path.join(temp, step.id);
      fs.writeFileSync(output, '');
      const { exitCode, stdout } = await execa('bash', ['-eo', 'pipefail', '-c', interpolate(step.run)], {
        cwd: path.join(workspace, interpolate(step['working-directory'])),
        reject: false,
        env: {
          ...Object.fromEntries(Object.entries(step.env).map(([name, value]) => [name, interpolate(value)])),
          GITHUB_ACTION_PATH: REPOSITORY_ROOT,
          GITHUB_EVENT_PATH: path.join(temp, 'event'),
          GITHUB_OUTPUT: output,
          GITHUB_WORKSPACE: workspace,
          RUNNER_TEMP: temp,
          NODE_PATH: '',
        },
      });
      const outputs = Object.fromEntries(
        [...fs.readFileSync(output, 'utf8').matchAll(/^(.*?)=(.*)$/gm)].map((match) => match.slice(1)),
      );
      context.steps[step.id] = { outputs };
      if (exitCode !== 0 || step.id === last) return { exitCode, annotations: listWorkflowCommands(stdout), outputs };
    }
  }
  const runPrepareStep = (inputs, event = pullRequest) => runAction(inputs, event, 'prepare');
  const getArgv = async (...args) => JSON.parse((await runPrepareStep(...args)).outputs.argv);

  test('fetches the base into a shallow clone, blames the change and annotates its line', async () => {
    const { exitCode, annotations, outputs } = await runAction(
      { args: '"my histories" \\\n --workflows workflows.ts --no-explore' },
      pullRequest,
    );
    expect([exitCode, outputs['exit-code']]).toEqual([1, '1']);
    expect(annotations).toMatchObject([{ level: 'error', file: 'app/workflows.ts' }]);
    expect(fs.readdirSync(outputs.reports).sort()).toEqual(['report.html', 'report.json', 'report.md', 'report.xml']);
    const { builds, results } = JSON.parse(fs.readFileSync(path.join(outputs.reports, 'report.json'), 'utf8'));
    expect([builds[1].revision, results[0].blame]).toEqual([commits.tip, 'this-change']);
    expect(runGit(workspace, 'status', '--porcelain')).toBe('');
  });

  test('chooses the baseline by the event and the inputs', async () => {
    expect(await getArgv({}, { merge_group: { base_sha: commits.named } })).toEqual([
      'check',
      `--against=git:${commits.named}`,
    ]);
    expect(await getArgv({}, { ref: 'refs/heads/main' })).toEqual(['check']);
    expect(await getArgv({ command: 'rehearse' })).toEqual(['rehearse', `--from=git:${commits.tip}`]);
    expect(await getArgv({ command: 'explore' })).toEqual(['explore', `--against=git:${commits.tip}`]);
    expect(await getArgv({ against: 'config' })).toEqual(['check']);
    expect(await getArgv({ against: 'none' })).toEqual(['check', '--no-against']);
    expect(await getArgv({ args: '--against old' })).toEqual(['check', '--against', 'old']);
  });

  test('gives arguments to no shell', async () => {
    const args = `--query="Type='a b'" $(echo x) *.json ; ''`;
    expect(await getArgv({ args, against: 'a\nb=c' })).toEqual([
      'check',
      '--against=a\nb=c',
      "--query=Type='a b'",
      '$(echo',
      'x)',
      '*.json',
      ';',
      '',
    ]);
  });

  test('has a cache key for each baseline, under one prefix', async () => {
    const [a, again, b] = await Promise.all(
      ['a', 'a', 'b'].map(async (against) => (await runPrepareStep({ against })).outputs),
    );
    expect(again['cache-key']).toBe(a['cache-key']);
    expect(b['cache-key']).not.toBe(a['cache-key']);
    expect(b['cache-key'].startsWith(a['cache-prefix'])).toBe(true);
  });

  test.each([
    [{ args: '"open' }, undefined, 'not closed'],
    [{ command: 'record' }, undefined, 'must be one of'],
    [{ 'working-directory': '.' }, undefined, 'is not installed'],
    [{}, { merge_group: { base_sha: 'a'.repeat(40) } }, "can't be fetched"],
  ])('exits 2 with %j and %j', async (inputs, event, message) => {
    expect(await runPrepareStep(inputs, event)).toMatchObject({
      exitCode: 2,
      annotations: [{ message: expect.stringContaining(message) }],
    });
  });
});
