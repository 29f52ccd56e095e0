import { execa } from 'execa';
import { EnvironmentError } from '../../dist/errors.js';
import { input, scratchDir } from './job.mjs';

/**
 * A clone of the Action's own with `ref` checked out. The job's workspace is never read, since whoever wrote the
 * workflow may have checked a pull request out there. The token goes by environment, and stays in no file.
 */
export async function cloneAt(ref, { history = false } = {}) {
  const { GITHUB_SERVER_URL: server, GITHUB_REPOSITORY: repository } = process.env;
  const dir = scratchDir();
  const login = Buffer.from(`x-access-token:${input('token')}`).toString('base64');
  const env = {
    GIT_TERMINAL_PROMPT: '0',
    GIT_CONFIG_COUNT: '1',
    GIT_CONFIG_KEY_0: `http.${server}/.extraheader`,
    GIT_CONFIG_VALUE_0: `Authorization: Basic ${login}`,
  };
  const git = async (...args) => (await execa('git', args, { cwd: dir, env })).stdout;

  /** Brings a commit's objects, and none of its files into the working tree. */
  const fetch = async (wanted) => {
    const depth = history ? [] : ['--depth=1'];
    await git('fetch', '--quiet', '--no-tags', ...depth, '--', 'origin', wanted).catch(({ stderr }) => {
      throw new EnvironmentError(
        `Cannot fetch ${wanted} from ${repository}: ${stderr}`,
        'Check that it exists, and that the job has the permission `contents: read`.',
      );
    });
    return git('rev-parse', 'FETCH_HEAD^{commit}');
  };

  await git('init', '--quiet');
  await git('remote', 'add', 'origin', `${server}/${repository}.git`);
  await git('checkout', '--quiet', '--detach', await fetch(ref));
  return { dir, fetch };
}
