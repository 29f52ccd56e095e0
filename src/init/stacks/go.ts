import { HOME } from '../../sandbox/layout.js';
import type { Project } from '../project.js';
import type { Recipe } from './recipe.js';

export function go(project: Project): Recipe | undefined {
  if (!project.has('go.mod')) return undefined;
  const vendored = project.has('vendor/modules.txt');
  return {
    name: 'Go',
    // The newest Go builds every older module as its go.mod asks.
    image: 'golang:1',
    env: { GOPATH: `${HOME}/go` },
    setup: vendored ? undefined : 'go mod download',
    checks: ['go test ./...'],
    protect: ['*_test.go', 'testdata/'],
    policy: vendored ? [] : ['go'],
  };
}
