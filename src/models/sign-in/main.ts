/** The program that `signIn` starts. It reads a question from stdin, and prints the answer as one line of JSON. */
import { json } from 'node:stream/consumers';
import type { HostEnv } from '../../host/paths.js';
import { codeOf, messageOf } from '../../util/errors.js';
import { objectOf } from '../../util/json.js';
import type { Clouds } from './types.js';

type Library = { ask(question: never, env: HostEnv): Promise<unknown> };

const LIBRARIES: Record<keyof Clouds, () => Promise<Library>> = {
  aws: () => import('./aws.js'),
  google: () => import('./google.js'),
  azure: () => import('./azure.js'),
};

function describe(error: unknown): string {
  const { status, $metadata } = objectOf(error);
  const answered = status ?? objectOf($metadata).httpStatusCode;
  const notes = [codeOf(error), answered && `HTTP ${answered}`].filter(Boolean);
  return messageOf(error) + (notes.length > 0 ? ` (${notes.join(', ')})` : '');
}

const outcome = await LIBRARIES[process.argv[2] as keyof Clouds]()
  .then(async ({ ask }) => ({ answer: await ask((await json(process.stdin)) as never, process.env) }))
  .catch((error) => ({ error: describe(error) }));
// The libraries keep connections open.
process.stdout.write(`\n${JSON.stringify(outcome)}\n`, () => process.exit());
