import { openEngine } from '../../../src/sandbox/open.js';
import { cleanEnv } from '../../support/cli.js';
import { runtime } from '../contract/runtime.js';

export const open = () => openEngine({ env: cleanEnv(), runtime });
