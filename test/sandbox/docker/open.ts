import { openEngine } from '../../../src/sandbox/open.js';
import { cleanEnv } from '../../support/cli.js';

/** The engine under test. `scripts/test-engines.mjs` runs the same tests on others, and under gVisor. */
export const runtime = process.env.ROUNDPEN_TEST_RUNTIME;
export const open = () => openEngine({ env: cleanEnv(), runtime });
