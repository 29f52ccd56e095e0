import { HOME } from '../../sandbox/layout.js';
import type { Project } from '../project.js';
import type { Recipe } from './recipe.js';

export function rust(project: Project): Recipe | undefined {
  if (!project.has('Cargo.toml')) return undefined;
  const toolchain = project.read('rust-toolchain.toml') || project.read('rust-toolchain');
  const version = /^(?:channel\s*=\s*")?(1\.\d+(?:\.\d+)?)/m.exec(toolchain)?.[1];
  return {
    name: 'Rust',
    image: `rust:${version ?? 1}`,
    env: { CARGO_HOME: `${HOME}/.cargo` },
    setup: project.has('Cargo.lock') ? 'cargo fetch --locked' : 'cargo fetch',
    checks: ['cargo test --offline --no-fail-fast'],
    protect: ['tests/'],
    policy: ['crates'],
  };
}
