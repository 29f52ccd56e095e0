// Ten times the repository, plan or diff should take no more than ten times as long.
import { report, sourceFiles, timed, timeOfReport } from './harness.mjs';

const plan = (tasks) => Array.from({ length: tasks }, (_, at) => `- [ ] Task ${at}\n`).join('');
const JOBS = {
  'files in the repository': [2000, (size) => ({ files: sourceFiles(size, 1000), agent: 'echo >> a' })],
  'tasks in the plan': [
    500,
    (size) => ({
      files: { 'plan.md': plan(size) },
      agent: 'echo >> a; echo done > $ROUNDPEN_NOTES_FILE',
      flags: ['--plan=plan.md'],
    }),
  ],
  'files in the diff': [
    500,
    (size) => ({
      agent: `mkdir -p new; cd new; base64 /dev/urandom | head -n ${size * 20} | split -l 20 -a 4`,
    }),
  ],
};

export default async function (bench) {
  for (const [what, [usual, jobOf]] of Object.entries(JOBS)) {
    const times = [];
    for (const size of [usual, usual * 10]) {
      const { files, agent, flags = [] } = jobOf(size);
      const { roundpen } = await bench.project({ a: '', ...files });
      times.push(
        await timed(async () => {
          const { stdout, stderr } = await roundpen([
            'run',
            '--command',
            agent,
            '--check',
            'false',
            '--iterations=2',
            '--json',
            ...flags,
          ]);
          if (!stdout || JSON.parse(stdout).iterations[0]?.verdict !== 'accepted') throw new Error(stderr);
        }),
      );
      if (what === 'files in the diff')
        report(`the report of ${size} new files`, await timeOfReport(roundpen));
    }
    const ratio = times[1] / times[0];
    report(
      `a first run, ${usual * 10} against ${usual} ${what}`,
      `${ratio.toFixed(1)} times (${(times[1] / 1000).toFixed(1)} s)`,
      '10 times',
      ratio <= 10,
    );
  }
}
