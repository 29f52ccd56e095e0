// Loaded into every Node process of a check. It watches the test runners that it knows and writes down
// their results, leaving their flags, reporters and output alone. It runs on the project's Node, from 14.18.
const { appendFileSync, readFileSync } = require('node:fs');
const Module = require('node:module');
const { join, relative, resolve } = require('node:path');
const { Readable } = require('node:stream');
const { pathToFileURL } = require('node:url');
const { isMainThread } = require('node:worker_threads');

const root = process.env.ROUNDPEN_TESTS_ROOT;
const RESULTS = join(__dirname, 'results.jsonl');
const CUT_SHORT = join(__dirname, 'cut-short');

/** Tests that start a runner of their own, often to see it fail, must not add to the results. */
function claim() {
  delete process.env.ROUNDPEN_TESTS_ROOT;
}

/** Writes one runner's results at exit. A fault in here costs the test ids, and never the check. */
function reportAtExit(runner, collect) {
  claim();
  process.on('exit', () => {
    try {
      const lines = collect().map(({ file, titles, state }) => {
        const place = file ? [relative(root, file.replace(/^file:\/\//, ''))] : [];
        return JSON.stringify({ runner, id: place.concat(titles).join(' > '), state });
      });
      appendFileSync(RESULTS, `\n${JSON.stringify({ runner })}\n${lines.join('\n')}\n`);
    } catch {}
  });
}

function watchNodeTest() {
  const events = [];
  let watching = false;
  let echoed = false;
  if (process.execArgv.includes('--test')) claim();
  // The runner's stream of events is not exported, but it is a Readable.
  const inherited = Object.getPrototypeOf(Readable.prototype);
  function emit(...args) {
    const [type, data] = args;
    if (typeof type === 'string' && type.startsWith('test:') && this.constructor.name === 'TestsStream') {
      if (!watching) reportAtExit('node', () => nodeTests(events));
      watching = true;
      if (type === 'test:start' || type === 'test:pass' || type === 'test:fail') events.push({ type, data });
      // TAP that a test prints is not a runner's. An empty record takes the place of what the host reads.
      if (!echoed && /^test:std/.test(type) && /^(?:1\.\.\d|TAP version)/m.test(data.message)) {
        echoed = true;
        reportAtExit('tap', () => []);
      }
    }
    return inherited.emit.apply(this, args);
  }
  Object.defineProperty(Readable.prototype, 'emit', { value: emit, writable: true, configurable: true });
}

function nodeTests(events) {
  const tests = [];
  const open = [];
  for (const { type, data } of events) {
    if (type === 'test:start') {
      open.length = data.nesting;
      open.push(data);
      continue;
    }
    const { details = {} } = data;
    const failed = type === 'test:fail';
    // A suite is worth a line only when the fault is its own, such as a hook that throws.
    if (details.type === 'suite' && (!failed || details.error?.failureType === 'subtestsFailed')) continue;
    const path = open.slice(0, data.nesting).concat(data).filter(Boolean);
    const { file } = path[0];
    const state = data.skip || data.todo ? 'skipped' : failed ? 'failed' : 'passed';
    const isFile = data.nesting === 0 && file && resolve(data.name) === file;
    if (isFile) tests.push({ file, titles: [], state: wasCutShort(file) ? 'failed' : state });
    else tests.push({ file, titles: path.map(({ name }) => name), state });
  }
  return tests;
}

/** `node --test` passes a file that calls `process.exit(0)` before any of its tests has run. */
function noteEarlyExit() {
  let finished = false;
  const file = process.argv[1];
  process.on('beforeExit', () => {
    finished = true;
  });
  process.on('exit', () => {
    try {
      if (!finished && readFileSync(file, 'utf8').includes('node:test'))
        appendFileSync(CUT_SHORT, `${file}\n`);
    } catch {}
  });
}

function wasCutShort(file) {
  try {
    return readFileSync(CUT_SHORT, 'utf8').split('\n').includes(file);
  } catch {
    return false;
  }
}

const STATES = { passed: 'passed', pass: 'passed', failed: 'failed', fail: 'failed' };

function watchJest(exported) {
  const tests = [];
  reportAtExit('jest', () => tests);
  const addResult = (all, result) => {
    const file = result.testFilePath;
    if (result.testExecError) tests.push({ file, titles: [], state: 'failed' });
    for (const { ancestorTitles = [], title, status } of result.testResults || []) {
      tests.push({ file, titles: [...ancestorTitles, title], state: STATES[status] || 'skipped' });
    }
    return exported.addResult(all, result);
  };
  return { __esModule: true, ...exported, addResult };
}

function watchMocha(Runner) {
  const { run } = Runner.prototype;
  Runner.prototype.run = function (...args) {
    const tests = [];
    reportAtExit('mocha', () => tests);
    for (const event of ['pass', 'fail', 'pending']) {
      this.on(event, (test) => {
        tests.push({
          file: test.file,
          titles: (test.type === 'hook' ? test.parent : test).titlePath?.() || [test.title],
          state: STATES[event] || 'skipped',
        });
      });
    }
    return run.apply(this, args);
  };
  return Runner;
}

function watchRequires() {
  const load = Module._load;
  const watched = new Map();
  const once = (exported, watch) => {
    if (!watched.has(exported)) watched.set(exported, watch(exported));
    return watched.get(exported);
  };
  Module._load = function (...args) {
    const [request, parent] = args;
    const exported = load.apply(this, args);
    if (request === '@jest/test-result' && parent?.filename?.includes('/@jest/core/')) {
      return exported.addResult ? once(exported, watchJest) : exported;
    }
    const isMocha = /^\.\/runner(\.c?js)?$/.test(request) && parent?.filename?.includes('/mocha/lib/');
    return isMocha && exported.prototype?.run ? once(exported, watchMocha) : exported;
  };
}

function vitestTests(task, file, titles) {
  const state = STATES[task.result?.state] || 'skipped';
  if (!task.tasks) return [{ file, titles, state }];
  const own = state === 'failed' && task.result.errors?.length ? [{ file, titles, state }] : [];
  return own.concat(task.tasks.flatMap((child) => vitestTests(child, file, [...titles, child.name])));
}

/** A `--reporter` flag would replace the project's reporters, so the results are read from Vitest's state. */
function watchVitest() {
  globalThis[Symbol.for('roundpen.vitest')] = (vitest) =>
    reportAtExit('vitest', () =>
      vitest.state.getFiles().flatMap((file) => vitestTests(file, file.filepath, [])),
    );
  const hooks = join(__dirname, 'vitest.mjs');
  if (Module.registerHooks && process.features.require_module) {
    Module.registerHooks({ load: require(hooks).loadSync });
  } else Module.register?.(pathToFileURL(hooks));
}

if (isMainThread && process.env.NODE_TEST_CONTEXT) noteEarlyExit();
else if (isMainThread && root) {
  watchNodeTest();
  watchRequires();
  if (/\/vitest(\.mjs)?$/.test(process.argv[1] || '')) watchVitest();
}
