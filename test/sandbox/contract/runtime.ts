/** `scripts/test-engines.mjs` sets this to run the same tests under gVisor. */
export const runtime = process.env.ROUNDPEN_TEST_RUNTIME;

/** docs/engines.md lists what differs there. */
export const underGvisor = runtime === 'runsc';
