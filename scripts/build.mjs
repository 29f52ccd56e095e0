// Type-checks src/ and compiles it to dist/, with the files that are not TypeScript beside their modules.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { ensureDependencies } from './lib/project.mjs';
import { root } from './lib/shell.mjs';

const dist = join(root, 'dist');
const compiler = join(root, 'node_modules/typescript/bin/tsc');

// For a global install from a git URL, npm runs this script in a clone that has no dependencies.
if (!existsSync(compiler)) {
  const { npm_config_global: global, npm_config_install_links: installLinks } = process.env;
  if (global === 'true' && installLinks !== 'true') {
    console.error(
      'npm would install a link to a temporary clone. Run the same command with --install-links.',
    );
    process.exit(1);
  }
  await ensureDependencies();
}

rmSync(dist, { recursive: true, force: true });
try {
  execFileSync(process.execPath, [compiler], {
    cwd: root,
    stdio: 'inherit',
  });
} catch {
  process.exit(1);
}
cpSync(join(root, 'src'), dist, { recursive: true, filter: (path) => !path.endsWith('.ts') });
chmodSync(join(dist, 'cli/main.js'), 0o755);
