import { AGENT_BIN, NODE } from '../../sandbox/layout.js';
import { type AgentDefinition, COMMON_SETTINGS } from '../definition.js';
import { createPiParser } from './events.js';
import { piHome } from './home.js';
import { launchPi, SESSIONS_DIR } from './launch.js';

export const pi: AgentDefinition = {
  title: 'pi',
  settings: COMMON_SETTINGS,
  efforts: ['off', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'],
  home: piHome,
  sessionsDir: SESSIONS_DIR,
  hooksGate: false,
  launch: launchPi,
  createParser: createPiParser,
  program: {
    pins: {
      any: {
        package: '@earendil-works/pi-coding-agent@1.11.0',
        integrity:
          'sha512-fbrXgetaUwe5gn6rU4KUe5kzqZOzuupjmerbTNCa+0KPtkdJpVUkQEMC1WF93T1zT6qC+oOk961uUFKv24WbPA==',
      },
    },
    libraries: {
      jiti: {
        package: 'jiti@2.7.0',
        integrity:
          'sha512-AC/7JofJvZGrrneWNaEnJeOLUx+JlGt7tNa0wZiRPT4MY1wmfKjt2+6O2p2uz2+skll8OZZmJMNqeke7kKbNgQ==',
      },
      photon: {
        package: '@silvia-odwyer/photon-node@0.3.4',
        integrity:
          'sha512-bnly4BKB3KDTFxrUIcgCLbaeVVS8lrAkri1pEzskpmxu9MdfGQTy8b8EgcD83ywD3RPMsIulY8xJH5Awa+t9fA==',
      },
      quickjs: {
        package: 'quickjs-wasi@3.6.2',
        integrity:
          'sha512-FCqGtGOrMgzUiIrMNMA2YnsOxCNwo31dzqXvclXUC6xeT35NJLKXQJsvbeCTjvoFAwZgEAPg8U6+KAPDGXn8Mg==',
      },
    },
    dockerfile: `# pi is one bundle, but for three libraries. It runs on roundpen's Node, since the project's may be too old.
ARG BASE
ARG PI
ARG JITI
ARG PHOTON
ARG QUICKJS
FROM \${PI} AS pi
FROM \${JITI} AS jiti
FROM \${PHOTON} AS photon
FROM \${QUICKJS} AS quickjs
FROM \${BASE}
COPY --from=pi /package /opt/roundpen/pi
COPY --from=jiti /package /opt/roundpen/pi/node_modules/jiti
COPY --from=photon /package /opt/roundpen/pi/node_modules/@silvia-odwyer/photon-node
COPY --from=quickjs /package /opt/roundpen/pi/node_modules/quickjs-wasi
RUN printf '#!/bin/sh\\nexec ${NODE} /opt/roundpen/pi/dist/bundle/cli.js "$@"\\n' > ${AGENT_BIN}/pi && chmod 755 ${AGENT_BIN}/pi
`,
  },
};
