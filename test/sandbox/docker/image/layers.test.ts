import { expect, test } from 'vitest';
import { programOf } from '../../../../src/agents/registry.js';
import { distributionSources } from '../../../../src/sandbox/docker/image/from-packages.js';
import { planLayers } from '../../../../src/sandbox/docker/image/layers.js';

const plan = (spec = {}, base = {}) =>
  planLayers(
    { Id: 'sha256:1', Architecture: 'amd64', Config: {}, ...base },
    { packages: [], ...spec, agents: (spec.agents ?? []).map(programOf) },
  );
const tags = (...args) => plan(...args).map(({ tag }) => tag);

test('a change rebuilds its own layer and those above, and order in a list is no change', () => {
  const plain = tags({ agents: ['claude'] });
  const withJq = tags({ agents: ['claude'], packages: ['jq'] });
  expect(withJq.map((tag, index) => tag === plain[index])).toEqual([true, true, true, false, false]);
  expect(tags({}, { Id: 'sha256:2' }).filter((tag) => tags().includes(tag))).toEqual([]);
  expect(tags({ agents: ['codex', 'claude'], packages: ['a', 'b', 'a'] })).toEqual(
    tags({ agents: ['claude', 'codex'], packages: ['b', 'a'] }),
  );
});

test("programs follow the image's architecture", () => {
  const programs = plan({ agents: ['claude', 'codex'] }, { Architecture: 'arm64' }).slice(1, 4);
  for (const { description } of programs) expect(description).toContain('linux-arm64');
  expect(() => plan({}, { Architecture: 's390x' })).toThrow('no node for s390x images');
});

test("an image's WORKDIR is left if it lies in the workspace, where the engine would make it as root", () => {
  const relayOf = (layers) => layers.at(-1).inputs[0].Dockerfile;
  const inside = plan({}, { Config: { WorkingDir: '/workspace/app' } });
  expect(inside[0].inputs[0].Dockerfile).toContain('WORKDIR /\n');
  expect(relayOf(inside)).not.toContain('WORKDIR');
  const outside = plan({}, { Config: { WorkingDir: '/workspaces/app' } });
  expect([outside[0].name, relayOf(outside)]).toEqual(['system', expect.stringContaining('WORKDIR')]);
});

test("a base from packages uses the distribution's own sources, and no third party's", () => {
  const targets = [
    'Vendor https://vendor.test/apt stable main',
    'Ubuntu http://mirror.test/ubuntu/ noble-updates main',
    'Ubuntu http://mirror.test/ubuntu/ noble main',
    'Ubuntu http://mirror.test/ubuntu/ noble main',
    'Ubuntu http://mirror.test/ubuntu/ noble-backports main',
  ];
  expect(distributionSources(targets.join('\n'))).toEqual({
    suite: 'noble',
    sources: [
      'deb http://mirror.test/ubuntu/ noble-updates main',
      'deb http://mirror.test/ubuntu/ noble main',
    ],
  });
  expect(() => distributionSources(targets[0])).toThrow('no source of Debian or Ubuntu packages');
});
