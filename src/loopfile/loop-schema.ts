import { z } from 'zod';
import { AGENT_NAMES, DEFAULT_AGENT } from '../agents/registry.js';
import { agentSettingsSchema } from '../agents/settings.js';
import { orUndefined } from '../util/errors.js';
import { respell } from '../util/parse.js';
import { flag, listOf, text } from '../util/schemas.js';
import { count, dollars, duration, formatVersion, size } from '../util/units.js';
import type { ImageSource } from './image-source.js';

/** The one schema behind loop files, flags and the library. Short forms become long ones here. */

// YAML reads `true` and `3.12` as other things than the text that was meant.
const scalar = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const command = scalar.pipe(text);

function oneOf<const T extends readonly [string, ...string[]]>(...values: T) {
  const lowered = (value: T[number] | (string & {})) =>
    typeof value === 'string' ? value.toLowerCase() : value;
  return z.preprocess(lowered, z.enum(values));
}

const pattern = text.refine((it) => orUndefined(() => new RegExp(it)), 'is not a valid regular expression');

const builtInAgent = z.strictObject({
  name: oneOf(...AGENT_NAMES).describe('Which built-in agent to run; give either this or command'),
  ...agentSettingsSchema.shape,
});

const agent = z.union([
  oneOf(...AGENT_NAMES).transform((name): z.output<typeof builtInAgent> => ({ name })),
  builtInAgent,
  z.strictObject({
    command: command.describe('A shell command to run as the agent, which gets the prompt on stdin'),
    acp: flag.optional().describe('The command speaks the Agent Client Protocol'),
  }),
]);

const score = z
  .strictObject({
    count: pattern.optional().describe('The score is how often this matches the output'),
    number: pattern.optional().describe('The score is the number that this captures'),
    better: oneOf('lower', 'higher').describe('Which way the score should move'),
    target: z.number().optional().describe('The score that the check must reach for the run to succeed'),
    tolerance: z
      .number()
      .nonnegative()
      .default(0)
      .describe('How much worse the score may get before a change is rejected'),
  })
  .refine((it) => (it.count === undefined) !== (it.number === undefined), 'needs either count or number')
  .refine((it) => it.number === undefined || it.target !== undefined, 'needs a target, since it has number');

const longCheck = z.strictObject({
  name: text.optional().describe("The check's name in results; by default it is the command"),
  run: command.describe('The command that must pass'),
  cwd: text.optional().describe("The folder to run it in, from the loop's own"),
  timeout: duration.prefault('20m').describe('How long the command may take'),
  score: score
    .optional()
    .describe('How to read a number from the output, so that the work can improve in steps'),
  report: listOf(text).optional().describe('JUnit XML or TAP files that the command writes'),
  noNewFailures: flag
    .default(false)
    .describe('Whether the check passes while the only failing tests are those that failed at the base'),
  heldOut: flag
    .default(false)
    .describe('Whether the check is hidden from the agent, and runs only before the run succeeds'),
  passes: count.default(1).describe('How many times in a row it must pass for the run to succeed'),
  security: flag.default(false).describe('Whether any failure of it ends the run, with exit code 4'),
});

const check = z
  .union([command.transform((run) => longCheck.parse({ run })), longCheck])
  .transform((it) => ({ ...it, name: it.name ?? it.run }));

const longSetup = z.strictObject({
  run: command.describe('The command that installs the dependencies'),
  inputs: listOf(text).optional().describe('Files whose change makes setup run again'),
  keep: listOf(text).default([]).describe('Folders to keep beside node_modules and .venv'),
  timeout: duration.prefault('30m').describe('How long the command may take'),
});

const clockTime = z.string().regex(/^([01]?\d|2[0-3]):[0-5]\d$/, 'needs a time of day, such as 07:00');

export const limitsSchema = z.strictObject({
  iterations: count.default(15).describe('The most iterations that the run may make'),
  usd: dollars.default(10).describe('The most dollars that the run may spend'),
  time: duration.prefault('8h').describe('How long the run may go on'),
  tokens: count.optional().describe('The most tokens that the run may use'),
  until: clockTime.optional().describe('The local time of day at which the run stops, such as 07:00'),
  stalls: count.default(2).describe('How many iterations in a row may make no progress'),
  attempts: count.default(3).describe('How many stalls one task of a plan may have before it fails'),
  repeats: count.default(3).describe('How many times the same rejection may come before the run ends'),
  iterationUsd: dollars.optional().describe('The most dollars that one iteration may spend'),
  iterationTokens: count.optional().describe('The most tokens that one iteration may use'),
  iterationTime: duration.prefault('1h').describe('How long the agent may work in one iteration'),
  idle: duration.prefault('15m').describe('How long the agent may be silent before it is ended'),
  mapTime: z
    .union([duration, z.literal(['off', false, 0, '0', '0s']).transform(() => 0)], {
      error: 'needs a duration with its unit, such as 90s or 15m, or off',
    })
    .optional()
    .describe('How long to look for changed lines that no test holds; by default it is 5m'),
  agents: count.default(1000).describe('The most agents that a workflow may start'),
  concurrency: count.optional().describe("How many of a workflow's stages may run at once"),
  outputTokens: count.default(32_000).describe('The most tokens in one reply from the model'),
  memory: size.prefault('4g').describe('The memory that each sandbox may use'),
  cpus: z.coerce.number().positive().default(4).describe('How many CPUs each sandbox may use'),
  pids: count.default(2048).describe('How many processes and threads each sandbox may have'),
  disk: size.prefault('10g').describe('How much each sandbox may write'),
});

/** Limits as they were given, under the schema's own names: `iteration-usd` becomes `iterationUsd`. */
export function respellLimits(given: unknown): Record<string, unknown> {
  return Object(respell(limitsSchema, given));
}

const variables = z.record(z.string().regex(/^[A-Za-z_]\w*$/, 'is not a variable name'), scalar);
const serviceVariables = z.record(z.string().regex(/^[A-Za-z_][\w.-]*$/, 'is not a variable name'), scalar);
const policyNames = listOf(text);

const image = z.union([
  text,
  z.strictObject({
    dockerfile: text.describe('The Dockerfile to build, which you must trust first'),
    context: text.optional().describe("The folder whose committed files it may COPY; by default the loop's"),
    target: text.optional().describe('The stage to build'),
    args: variables.optional().describe('Values for its ARG lines'),
  }),
]);
const packages = listOf(z.string().regex(/^[a-z0-9][\w.+=:~-]*$/i, 'is not a package name'));
const absolutePath = z.string().regex(/^\/./, 'needs an absolute path');
const port = z.union([
  z.number().int().min(1).max(65_535),
  z
    .string()
    .refine(
      (it) => /^[1-9]\d*:[1-9]\d*$/.test(it) && it.split(':').every((number) => Number(number) <= 65_535),
      'needs a port, or "5433:5432" to reach it at localhost:5433 too',
    ),
]);

const service = z.strictObject({
  image: image.optional().describe("The service's image, or a Dockerfile for it"),
  packages: packages.optional().describe("System packages to add to the service's image"),
  ports: listOf(port).describe('The ports that the service listens on'),
  command: command
    .optional()
    .describe("A shell command that starts the service, in place of the image's own"),
  args: z.array(scalar).optional().describe("Arguments for the image's entrypoint, in place of its command"),
  env: serviceVariables.default({}).describe('Variables for the service'),
  files: z
    .record(absolutePath, text)
    .optional()
    .describe("The repository's files or folders to copy in, by their path in the service"),
  writable: listOf(absolutePath)
    .optional()
    .describe('Folders that the service can write, beside the volumes that its image declares'),
  ready: command.optional().describe('A command that succeeds in the service once it can be used'),
});

const compose = z.strictObject({
  file: listOf(text).describe('The Compose files, of which a later one overrides an earlier one'),
  services: listOf(text)
    .optional()
    .describe(
      'The services to start; by default all but the project itself, those that depend on another, and those in a profile',
    ),
});

const devcontainer = z.strictObject({
  file: text.describe('The path of devcontainer.json'),
  create: flag.default(true).describe('Whether to run its create commands after setup'),
});

const githubFilter = z.strictObject({
  event: oneOf('pull-request', 'issue', 'comment', 'failed-check', 'release').describe('The kind of event'),
  action: listOf(text)
    .optional()
    .describe("What must have happened, in GitHub's words, such as opened or labeled"),
  branch: listOf(text).optional().describe("Globs for a pull request's base, or a check's branch"),
  label: listOf(text).optional().describe('Labels of which the issue or pull request must have at least one'),
  author: listOf(text).optional().describe('The only authors whose issues, pull requests or comments count'),
  drafts: flag.default(false).describe('Heed only comments and checks on pull requests that roundpen opened'),
  outsiders: flag.default(false).describe('Whether to heed people who cannot write to the repository'),
  bots: listOf(text).default([]).describe('The bots to heed, such as dependabot[bot]'),
});

export const onSchema = z
  .strictObject({
    cron: listOf(text).default([]).describe('When to run, as five cron fields such as "0 3 * * 1-5"'),
    at: z
      .string()
      .regex(
        /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d)?(Z|[+-]\d\d:\d\d)?$/,
        'needs a date and time, such as 2030-01-31T09:00',
      )
      .optional()
      .describe('A date and time at which to run once, such as 2030-01-31T09:00'),
    timezone: text
      .optional()
      .describe("The time zone for cron and at, such as Europe/Oslo; by default it is the machine's"),
    fire: flag.default(false).describe('Whether a POST to /fire/NAME starts a run'),
    forge: listOf(githubFilter).default([]).describe("The events on the repository's forge that start a run"),
    github: listOf(githubFilter).default([]).describe('Another name for forge'),
    overlap: oneOf('queue', 'skip').default('queue').describe('What to do with a firing during a run'),
    perHour: count.default(12).describe('The most runs to start in an hour'),
    dailyUsd: dollars.default(25).describe('The most dollars that this routine may spend in a day'),
    monthlyUsd: dollars.default(250).describe('The most dollars that this routine may spend in a month'),
  })
  .refine(
    ({ cron, at, fire, forge, github }) =>
      [...cron, ...forge, ...github].length > 0 || at !== undefined || fire,
    'needs one of cron, at, fire and forge',
  );

export const loopSchema = z.strictObject({
  version: formatVersion,
  agent: agent.prefault(DEFAULT_AGENT).describe('The agent that does the work'),
  prompt: z
    .union([
      text,
      z.strictObject({
        text: z.string().regex(/\S/, 'must not be empty').describe('The prompt itself, in place of a file'),
      }),
    ])
    .describe('The file that says what to do; by default it is PROMPT.md'),
  args: z
    .record(text, scalar.nullable())
    .default({})
    .describe('Values for {{ args.NAME }}; one that is left empty must be given with --arg'),
  commands: z
    .array(
      z.strictObject({
        name: text.describe('The name by which the prompt refers to the output'),
        run: command.describe('The command to run in a sandbox'),
        timeout: duration.prefault('60s').describe('How long the command may take'),
      }),
    )
    .default([])
    .describe('Commands that run before each iteration, whose output fills {{ commands.NAME }}'),
  workflow: z
    .union([
      text.transform((file) => ({ file, args: [] as string[] })),
      z.strictObject({
        file: text.describe('The path of the script'),
        args: z.array(scalar).default([]).describe('The arguments that the script is given'),
      }),
    ])
    .optional()
    .describe('A trusted script that directs agents, in place of the prompt'),
  plan: text.optional().describe('A task list for the agent to work through, one task at a time'),
  pick: command
    .optional()
    .describe('A command that reads the measured facts on stdin, and prints the next task'),
  goal: text.optional().describe('What a second agent, the judge, must find true for the run to succeed'),
  judge: agent
    .optional()
    .describe(
      "The agent that rules on the goal; by default the loop's own if that is built in, and otherwise Claude Code",
    ),
  promise: command
    .optional()
    .describe('The words that the agent must say, on a line of their own, for the run to end'),
  gate: flag
    .default(false)
    .describe('Whether to run the checks when the agent tries to stop, so that it fixes them first'),
  repeat: flag
    .default(false)
    .describe('Whether to go on although the checks pass, until an iteration changes nothing'),
  parallel: count.default(1).describe("How many of the plan's tasks to work on at once"),
  context: oneOf('fresh', 'continue')
    .default('fresh')
    .describe('Whether each iteration starts a fresh conversation or continues the last'),
  when: command.optional().describe('A command that must succeed at the base, or there is nothing to do'),
  output: z
    .union([text, z.record(z.string(), z.unknown())])
    .optional()
    .describe("A JSON Schema for the agent's answer, or the file that holds one"),
  devcontainer: z
    .union([text.transform((file) => devcontainer.parse({ file })), devcontainer])
    .optional()
    .describe('A devcontainer.json that gives the image, variables, services and create commands'),
  image: image.optional().describe('The image that sandboxes start from, or a Dockerfile for it'),
  packages: packages.default([]).describe('System packages to add to the image'),
  setup: z
    .union([command.transform((run) => longSetup.parse({ run })), longSetup])
    .optional()
    .describe('The command that installs dependencies, whose result is cached'),
  build: command.optional().describe('A command that runs before the checks and before the agent'),
  env: variables.default({}).describe('Variables for every sandbox, which must hold no secret'),
  files: listOf(text).optional().describe('Untracked files to let into the workspace, as with --file'),
  services: z
    .record(z.string().regex(/^[a-z][a-z0-9._-]*$/, 'is not a host name'), service)
    .default({})
    .describe('Servers that run beside each sandbox, such as a database, by host name'),
  compose: z
    .union([listOf(text).transform((file) => compose.parse({ file })), compose])
    .optional()
    .describe('A Compose file that gives the services'),
  policy: z
    .union([
      policyNames,
      z.strictObject({
        setup: policyNames.default([]).describe('The policies for setup'),
        agent: policyNames.default([]).describe('The policies for the agent'),
        checks: policyNames.default([]).describe('The policies for the checks'),
      }),
    ])
    .default([])
    .describe('The built-in policies or policy files that say what sandboxes may reach'),
  checks: z
    .union([
      oneOf('none').transform((): z.output<typeof check>[] => []),
      z.array(check).min(1),
      check.transform((one) => [one]),
    ])
    .describe('The commands that must pass, or none for a loop that only reports'),
  tests: listOf(text).optional().describe('Test files, which may change and are judged by what they say'),
  protect: listOf(text).default([]).describe('Files of the base that may not change'),
  allowEdit: listOf(text).default([]).describe('Files that the agent may change although they are protected'),
  heldOut: listOf(text).default([]).describe('Files that only held-out checks see'),
  lock: z
    .string()
    .regex(/^[\w.-]+$/, 'needs letters, digits, dots and dashes only')
    .optional()
    .describe('The name of a lock that one step at a time may hold, across all runs'),
  limits: limitsSchema.prefault({}).describe('When the run stops, and what each sandbox may use'),
  on: onSchema.optional().describe('When `roundpen serve` runs this loop'),
});

/** A loop as people write it. */
export type LoopDefinition = z.input<typeof loopSchema>;
export type ParsedLoop = z.output<typeof loopSchema>;
export type Agent = ParsedLoop['agent'];
export type Check = ParsedLoop['checks'][number];
export type On = z.output<typeof onSchema>;
export type GitHubFilter = z.output<typeof githubFilter>;
/** Durations are in milliseconds, and sizes in bytes. */
export type Limits = z.output<typeof limitsSchema>;

type ResolvedKeys =
  'prompt' | 'image' | 'services' | 'compose' | 'devcontainer' | 'output' | 'args' | 'workflow' | 'on';

/** A loop as a run holds it: its files are read, and its paths and globs start at the repository's root. */
export interface Loop extends Omit<ParsedLoop, ResolvedKeys> {
  name: string;
  /** The folder in which commands start; empty at the root. */
  dir: string;
  prompt: string;
  args: Record<string, string>;
  image: ImageSource;
  services: Record<string, Omit<z.output<typeof service>, 'image'> & { image?: string | ImageSource }>;
  output?: Record<string, unknown>;
  workflow?: { path: string; source: string; args: string[] };
  /** The loop, prompt and policy files, which no iteration may change. */
  ownFiles: string[];
  /** The run writes the plan, and nothing else. */
  planOnly?: boolean;
}
