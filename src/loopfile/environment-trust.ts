import type { HostEnv } from '../host/paths.js';
import { openEngine } from '../sandbox/open.js';
import { UsageError } from '../util/errors.js';
import { listSome } from '../util/format.js';
import type { LoadedLoop } from './load-loop.js';
import type { OperatorConfig } from './operator.js';
import {
  approve,
  type Confirm,
  isOfficialImage,
  isTrusted,
  MAX_SERVICES,
  type TrustRequest,
} from './trust.js';

interface Operator {
  env: HostEnv;
  config: OperatorConfig;
  overrides: Record<string, unknown>;
  confirm?: Confirm;
}

/** Throws unless the operator approves the loop's Dockerfiles and what it borrows. Gives what that covered. */
export async function approveEnvironment(loaded: LoadedLoop, operator: Operator): Promise<string[]> {
  const { env, overrides, confirm } = operator;
  const { builds = [], borrowed } = loaded.environment ?? {};
  for (const { path, content, key } of builds) {
    const wants = ['an image build, which runs as root with the network'];
    if (key === 'borrowed' || overrides[key] === undefined)
      await approve(env, { file: path, content, wants }, confirm);
  }
  const request = environmentRequest(loaded);
  if (!request || isTrusted(env, request.content)) return request?.wants ?? [];
  const unknown = await unknownImages(borrowed?.images ?? [], operator);
  const known = borrowed?.images.filter((image) => !unknown.includes(image)).map(unofficial);
  const wants = request.wants.filter((want) => !known?.includes(want));
  if (wants.length === 0) return [];
  if (!loaded.file) {
    throw new UsageError(
      `The files from which the loop takes its environment ask for ${wants.join(', and ')}.`,
      'Put the loop in a loop file, read them, and if you agree, run: roundpen trust FILE',
    );
  }
  await approve(env, { ...request, wants }, confirm);
  return wants;
}

/** The names among these that are neither official nor on the engine already. */
export async function unknownImages(images: unknown[], { env, config }: Pick<Operator, 'env' | 'config'>) {
  const unknown: string[] = [];
  for (const image of images) {
    if (typeof image !== 'string' || isOfficialImage(image)) continue;
    if (!(await (await openEngine({ ...config, env })).hasImage(image))) unknown.push(image);
  }
  return unknown;
}

/**
 * A loop file's hash does not cover what it takes from other files: a script that its Dockerfile copies and runs as
 * root, or an image that its Compose file names. So those are approved together, by a hash of their own.
 */
export function environmentRequest({ file, loop, environment }: LoadedLoop): TrustRequest | undefined {
  if (!environment) return undefined;
  const images = environment.borrowed.images.filter((image) => !isOfficialImage(image));
  // With no loop file, the loop's own keys are the operator's, and only what it borrows is the repository's.
  const fed = environment.builds.filter(
    ({ key, source }) => (file || key === 'borrowed') && (source.context || source.args || source.target),
  );
  const count = environment.borrowed.services > 0 ? Object.keys(loop.services).length : 0;
  const wants = [
    ...images.map(unofficial),
    ...fed.map(({ path, copies, source: { args = {}, target } }) => {
      const given = [
        ...(target ? [`the stage ${target}`] : []),
        ...Object.entries(args).map((pair) => pair.join('=')),
        ...(copies.length > 0 ? [`the committed ${listSome(copies, 5)}`] : []),
      ];
      return given.length > 0
        ? `a build of ${path}, as root and with the network, with ${given.join(', ')}`
        : '';
    }),
    ...(file ? environment.borrowed.uncommitted : []).map(
      (path) => `to give sandboxes what ${path} says, which is not committed`,
    ),
    ...(count > MAX_SERVICES ? [`${count} services`] : []),
  ].filter(Boolean);
  // The commit is left out, so that only a change to the copied files takes the approval back.
  const builds = fed.map(({ source }) => ({ ...source, context: source.context?.id }));
  const content = Buffer.from(JSON.stringify(['environment', wants, builds]));
  return wants.length > 0 ? { file: file?.path ?? 'The loop', content, wants } : undefined;
}

export function unofficial(image: string): string {
  return `the image ${image}, which is neither official nor on this engine`;
}
