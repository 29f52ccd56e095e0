import { HOME } from '../../sandbox/layout.js';
import { type AgentDefinition, COMMON_SETTINGS } from '../definition.js';
import { parseCodexEvent } from './events.js';
import { codexHome } from './home.js';
import { launchCodex } from './launch.js';

export const codex: AgentDefinition = {
  title: 'Codex',
  protocol: 'responses',
  settings: COMMON_SETTINGS,
  efforts: ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'],
  home: codexHome,
  sessionsDir: `${HOME}/.codex/sessions`,
  hooksGate: false,
  launch: launchCodex,
  createParser: () => parseCodexEvent,
  program: {
    pins: {
      amd64: {
        package: '@openai/codex@0.177.3-linux-x64',
        integrity:
          'sha512-l6avzBA53njl5CfebGNa2PN/sYb7QrNMgb598P9SRgpGmemNGVrt3IeW8Ov4ZCsZdMzkoZvl897mBzR+RjzRmg==',
      },
      arm64: {
        package: '@openai/codex@0.177.3-linux-arm64',
        integrity:
          'sha512-UKpOueFYuSQzb9g004tLHgrGbTTBSQ9NVU5AOLxI+urQkaXayKKrEUj5SJtnmdmm8ADSboSICNIT3EUplwoXPA==',
      },
    },
    dockerfile: `# Codex finds its helper programs beside itself, so its folder is kept whole.
ARG BASE
ARG CODEX
FROM \${CODEX} AS codex
FROM \${BASE}
COPY --from=codex /package/vendor /opt/roundpen/codex
RUN ["/bin/sh", "-c", "ln -s /opt/roundpen/codex/*/bin/codex /opt/roundpen/bin/codex"]
`,
  },
};
