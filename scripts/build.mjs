// Type-checks src/ and compiles it to dist/, with the files that are not TypeScript beside their modules.
// The library is used as compiled; the CLI is bundled from that, with the few packages that every command loads.
import { execFileSync } from 'node:child_process';
import { chmodSync, cpSync, existsSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { root } from './lib/shell.mjs';

const dist = join(root, 'dist');
const compiler = join(root, 'node_modules/typescript/bin/tsc');

if (!existsSync(compiler)) {
  // In a global install from a git URL, npm runs this script in a clone that has no dependencies.
  console.error(
    process.env.npm_config_global === 'true'
      ? 'npm cannot build a git URL in a global install. Run: npm install -g "$(npm pack --silent URL)"'
      : 'The dependencies are missing. Run: npm ci',
  );
  process.exit(1);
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
await bundleCli();
chmodSync(join(dist, 'cli/main.js'), 0o755);

/** Node takes longer to find and link hundreds of small modules than a container takes to start. */
async function bundleCli() {
  const { build } = await import('rolldown');
  const packages = Object.keys(JSON.parse(readFileSync(join(root, 'package.json'), 'utf8')).dependencies);
  const inside = ['commander', 'picomatch', 'yaml', 'zod'];
  const outside = packages.filter((name) => !inside.includes(name));
  await build({
    input: join(dist, 'cli/main.js'),
    platform: 'node',
    external: (name) => outside.some((it) => `${name}/`.startsWith(`${it}/`)),
    output: { dir: dist, entryFileNames: 'cli/main.js', chunkFileNames: 'cli/bundle/[name]-[hash].js' },
  });
  for (const name of inside)
    cpSync(join(root, 'node_modules', name, 'LICENSE'), join(dist, `cli/bundle/LICENSE-${name}`));
}
