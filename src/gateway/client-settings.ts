import { createHash } from 'node:crypto';
import { DOOR_PORT, SEALED_DIR } from '../sandbox/layout.js';
import type { Files } from '../sandbox/types.js';

/** What makes the usual tools in a sandbox use the gateway and trust its CA. */

export interface ClientSettings {
  env: Record<string, string>;
  sealed: Files;
}

const PROXY = `http://127.0.0.1:${DOOR_PORT}`;
const STORE_PASSWORD = 'changeit';
const CA_VARIABLES = [
  'SSL_CERT_FILE',
  'NODE_EXTRA_CA_CERTS',
  'CURL_CA_BUNDLE',
  'REQUESTS_CA_BUNDLE',
  'PIP_CERT',
  'GIT_SSL_CAINFO',
  'CARGO_HTTP_CAINFO',
  'AWS_CA_BUNDLE',
  'DENO_CERT',
  'YARN_HTTPS_CA_FILE_PATH',
];

/** `trusted` is a PEM bundle. Without one the step can reach no host, and the proxy only explains that. */
export function clientSettings(localNames: string[], trusted?: string): ClientSettings {
  const direct = ['localhost', '127.0.0.1', '::1', ...localNames];
  const proxies = { http_proxy: PROXY, https_proxy: PROXY, no_proxy: direct.join(',') };
  const env = {
    NODE_USE_ENV_PROXY: '1',
    ...proxies,
    ...Object.fromEntries(Object.entries(proxies).map(([name, value]) => [name.toUpperCase(), value])),
  };
  if (!trusted) return { env, sealed: {} };

  const java = [
    ...['http', 'https'].flatMap((it) => [`${it}.proxyHost=127.0.0.1`, `${it}.proxyPort=${DOOR_PORT}`]),
    `http.nonProxyHosts=${direct.join('|').replace('::1', '[::1]')}`,
    `javax.net.ssl.trustStore=${SEALED_DIR}/ca.jks`,
    `javax.net.ssl.trustStorePassword=${STORE_PASSWORD}`,
    // Maven 3.9 and 4 ignore the JVM's proxy unless told.
    'aether.connector.http.useSystemProperties=true',
    'aether.transport.apache.useSystemProperties=true',
  ];
  return {
    env: {
      ...env,
      ...Object.fromEntries(CA_VARIABLES.map((name) => [name, `${SEALED_DIR}/ca.pem`])),
      YARN_HTTP_PROXY: PROXY,
      YARN_HTTPS_PROXY: PROXY,
      JAVA_TOOL_OPTIONS: java.map((it) => `-D${it}`).join(' '),
    },
    sealed: { 'ca.pem': trusted, 'ca.jks': javaTrustStore(trusted) },
  };
}

/** A JKS file of trusted certificates, which every JVM reads. A JVM cannot read PEM. */
function javaTrustStore(pem: string): Buffer {
  const number = (value: number, bytes: number) =>
    Buffer.from(value.toString(16).padStart(2 * bytes, '0'), 'hex');
  const text = (value: string) => [number(value.length, 2), Buffer.from(value)];
  const entries = [...pem.matchAll(/-----BEGIN CERTIFICATE-----([^-]+)/g)].map(([, base64 = ''], index) => {
    const der = Buffer.from(base64, 'base64');
    const [trustedEntry, date] = [number(2, 4), number(0, 8)];
    return [trustedEntry, ...text(`ca${index}`), date, ...text('X.509'), number(der.length, 4), der];
  });
  const [magic, version] = [number(0xfeedfeed, 4), number(2, 4)];
  const store = Buffer.concat([magic, version, number(entries.length, 4), ...entries.flat()]);
  const password = Buffer.from(STORE_PASSWORD, 'utf16le').swap16();
  return Buffer.concat([
    store,
    createHash('sha1').update(password).update('Mighty Aphrodite').update(store).digest(),
  ]);
}
