import { AGENT_BIN, SCRATCH_DIR } from '../../sandbox/layout.js';
import { type AgentDefinition, COMMON_SETTINGS } from '../definition.js';
import { createOpenCodeParser } from './events.js';
import { openCodeHome } from './home.js';
import { launchOpenCode, OFFLINE } from './launch.js';

/** A command of OpenCode's that needs nothing of the repository's. */
const plainly = (...args: string[]) => ({
  argv: [`${AGENT_BIN}/opencode`, ...args],
  env: { ...OFFLINE, OPENCODE_PURE: '1', OPENCODE_DISABLE_PROJECT_CONFIG: '1' },
});

export const opencode: AgentDefinition = {
  title: 'OpenCode',
  settings: COMMON_SETTINGS,
  efforts: ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'],
  home: openCodeHome,
  sessionsDir: `${SCRATCH_DIR}/opencode`,
  sessionDatabase: { export: (id) => plainly('export', id), import: (file) => plainly('import', file) },
  hooksGate: false,
  launch: launchOpenCode,
  createParser: createOpenCodeParser,
  program: {
    pins: {
      amd64: {
        package: 'opencode-linux-x64@1.19.6',
        integrity:
          'sha512-SUQS023u46+2+wMUej1Cm8VSFpHUd2c6cO4m2r7suRaCgrdIjR1iXr7ebl31xb/gHzaYS65xnj1fxRqHpzhU1A==',
      },
      arm64: {
        package: 'opencode-linux-arm64@1.19.6',
        integrity:
          'sha512-WnlZe6BgxKMeauniWrfiKNSq2tkz4FGwAdsBMeN5WPwsxURVu6Qm2eQuv1SvmJYGEmNKxyVfX3m1worvcP+c9Q==',
      },
    },
    // Its search tools would otherwise download it.
    packages: ['ripgrep'],
    dockerfile: `# OpenCode is one native program.
ARG BASE
ARG OPENCODE
FROM \${OPENCODE} AS opencode
FROM \${BASE}
COPY --from=opencode /package/bin/opencode ${AGENT_BIN}/opencode
`,
  },
};
