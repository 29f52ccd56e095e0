import fc from 'fast-check';
import { expect, test } from 'vitest';
import { readDevContainer } from '../../../src/loopfile/borrowed/devcontainer.js';
import { UsageError } from '../../../src/util/errors.js';
import { damaged, seeded } from '../../support/fuzz.js';

const FILES = {
  '.devcontainer.json': `{ "dockerComposeFile": ["compose.yml"], "service": "app", "runServices": ["db"],
  "build": { "dockerfile": "Dockerfile", "args": { "A": "\${localEnv:A:b}" } }, "workspaceFolder": "/srv/app",
  "containerEnv": { "B": "/srv/app/bin" }, "postCreateCommand": { "a": ["make", "all"] } }`,
  'compose.yml': `services:
  app: { build: { context: ., args: [A=1] }, depends_on: { db: {} }, volumes: [".:/app"] }
  base: { image: "postgres:\${V:-17}-alpine", env_file: [{ path: .env }], tmpfs: /tmp }
  db:
    extends: { service: base }
    command: postgres -c "a b"
    environment: [A, B=$C]
    ports: ["5433:5432", { target: 1, published: 2 }]
    healthcheck: { test: [CMD, pg_isready] }
    volumes: [data:/data, { type: bind, source: ./db, target: /init }]
`,
};

function read(files) {
  const sources = {
    env: {},
    note() {},
    committed: { files: () => [{ path: 'db/1.sql' }], read: () => undefined },
    read: (path) => ({ text: files[path] ?? '' }),
  };
  return readDevContainer(sources, '.devcontainer.json');
}

test.each(Object.keys(FILES))('a damaged %s is refused, or names nothing outside the repository', (name) => {
  expect(read(FILES).services.db.files).toEqual({ '/init': 'db' });
  const property = fc.property(damaged(FILES[name]), (text) => {
    try {
      const { image, services } = read({ ...FILES, [name]: text });
      const copied = Object.values(services).flatMap(({ files }) => Object.values(files));
      for (const path of [image?.dockerfile, image?.context, ...copied])
        expect(`${path}`).not.toMatch(/^(\/|~|\.\.(\/|$))/);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
    }
  });
  fc.assert(property, seeded);
});
