import { z } from 'zod';
import type { HostEnv } from '../../host/paths.js';
import { EnvironmentError } from '../../util/errors.js';
import { fatal } from '../failure.js';
import { makersName, undated } from '../model-names.js';
import { CLOUDS, signIn } from '../sign-in/index.js';
import { keyLogin, under } from './api-key.js';
import {
  baseUrlOf,
  cloudConfig,
  cloudSettings,
  firstGiven,
  foundOr,
  type Given,
  label,
  requireLabel,
  withVersionInBody,
} from './cloud.js';
import type { Dialect, Login, Provider, ProviderConfig } from './provider.js';

const title = 'Google Vertex AI';
const schema = cloudSettings.extend({
  project: z.string().min(1).optional().describe('The id of the Google Cloud project'),
  region: label.optional().describe('The region, such as global, eu or us-east5'),
});

/** Claude Code's own default. */
const DEFAULT_REGION = { value: 'us-east5', where: 'The region' };
const PROJECT_VARIABLES = ['ANTHROPIC_VERTEX_PROJECT_ID', 'GOOGLE_CLOUD_PROJECT', 'GCLOUD_PROJECT'];
const REGION_OF_MODEL = 'VERTEX_REGION_';

/** A sandbox knows neither the project nor the region. The host puts the real ones in. */
const STAND_IN = { project: 'roundpen', region: 'global' };
const ROUTE = new RegExp(
  `^${modelsPath(STAND_IN.project, STAND_IN.region)}/([\\w.@-]+):(rawPredict|streamRawPredict)$`,
);

/** Claude on Google Cloud. The model is named in the path. */
export const vertex: Provider<z.output<typeof schema>> = {
  title,
  protocols: ['messages'],
  settings: schema,
  configure(settings, env, listed) {
    const address = firstGiven(
      ['models.vertex.baseUrl', settings.baseUrl],
      ['ANTHROPIC_VERTEX_BASE_URL'],
      env,
    );
    const usual =
      firstGiven(['models.vertex.region', settings.region], ['CLOUD_ML_REGION'], env) ?? DEFAULT_REGION;
    const regionOf = (model: string) => requireLabel(ownRegionOf(model, env) ?? usual, 'global or us-east5');
    const baseOf = (region: string) => baseUrlOf(address, `https://${hostOf(region)}/v1`);
    const urlOf = (model: string) => foundOr(() => baseOf(regionOf(model)), `https://${hostOf('global')}`);
    const project = () => {
      const given = firstGiven(['models.vertex.project', settings.project], PROJECT_VARIABLES, env);
      if (given) return given.value;
      throw new EnvironmentError(
        `${title} needs the id of your project.`,
        'Set ANTHROPIC_VERTEX_PROJECT_ID.',
      );
    };
    return {
      ...cloudConfig({
        ...{ name: 'vertex', title, settings, env, listed },
        switches: ['VERTEX'],
        hosts: () => [urlOf('').host],
        keys: [],
        library: { source: 'your Google Cloud login', login: () => googleLogin(project(), env) },
        variables: (key, gatewayUrl) => ({
          CLAUDE_CODE_USE_VERTEX: '1',
          CLAUDE_CODE_SKIP_VERTEX_AUTH: '1',
          ANTHROPIC_VERTEX_BASE_URL: gatewayUrl,
          ANTHROPIC_VERTEX_PROJECT_ID: STAND_IN.project,
          CLOUD_ML_REGION: STAND_IN.region,
          ANTHROPIC_AUTH_TOKEN: key,
        }),
        prepare(asked) {
          const call = withVersionInBody(asked, 'vertex-2023-10-16');
          const { model, ...body } = call.body;
          const models = modelsPath(encodeURIComponent(project()), regionOf(String(model)));
          if (call.target.includes('/count_tokens'))
            return { ...call, target: `${models}/count-tokens:rawPredict` };
          const id = encodeURIComponent(String(model)).replaceAll('%40', '@');
          return {
            ...call,
            body,
            target: `${models}/${id}:${body.stream ? 'streamRawPredict' : 'rawPredict'}`,
          };
        },
      }),
      url: urlOf(''),
      urlOf,
      dialect,
      billsCutReplies: true,
      price: (model, prices) => prices.find(model, { regional: regionOf(model) !== 'global' }),
      locate(route) {
        project();
        return under(baseOf(/\/locations\/([^/]+)/.exec(route)?.[1] ?? regionOf('')), route);
      },
      explain,
    };
  },
};

const dialect: Dialect = {
  route(path) {
    const [, model, verb] = ROUTE.exec(path.replace('%40', '@')) ?? [];
    if (!model) return undefined;
    if (model === 'count-tokens') return { path: '/v1/messages/count_tokens', read: (body) => body };
    return {
      path: '/v1/messages',
      read: (body) => ({ ...body, model, stream: verb === 'streamRawPredict' }),
    };
  },
};

const explain: ProviderConfig['explain'] = ({ status, code, message }) => {
  if (status === 401) return fatal(message, CLOUDS.google.cure);
  if (status === 403)
    return fatal(
      message,
      'Enable the Vertex AI API in the project, and give this identity roles/aiplatform.user',
    );
  if (status !== 404 && code !== 'FAILED_PRECONDITION') return undefined;
  return fatal(message, 'Enable the model in Model Garden, and set CLOUD_ML_REGION to a region that has it');
};

async function googleLogin(project: string, env: HostEnv): Promise<Login> {
  const { token, quotaProject, expiresAt, identity } = await signIn('google', { project }, env);
  const { secrets, authorize } = keyLogin(token);
  const quota = quotaProject ? { 'x-goog-user-project': quotaProject } : undefined;
  return {
    secrets,
    expiresAt,
    identity: `${identity}, in the project ${project}`,
    authorize: (request) => authorize({ ...request, headers: { ...request.headers, ...quota } }),
  };
}

function modelsPath(project: string, region: string): string {
  return `/projects/${project}/locations/${region}/publishers/anthropic/models`;
}

function hostOf(region: string): string {
  if (region === 'global') return 'aiplatform.googleapis.com';
  return ['us', 'eu'].includes(region)
    ? `aiplatform.${region}.rep.googleapis.com`
    : `${region}-aiplatform.googleapis.com`;
}

/** From a variable such as VERTEX_REGION_CLAUDE_HAIKU_4_5. Some put the version before the family. */
function ownRegionOf(model: string, env: HostEnv): Given | undefined {
  const keyOf = (name: string) => `${name.toLowerCase().match(/[a-z]+/g)} ${name.match(/[1-9]\d*/g)}`;
  const wanted = keyOf(undated(makersName(model)));
  const where = Object.keys(env).find(
    (name) =>
      name.startsWith(REGION_OF_MODEL) && env[name] && keyOf(name.slice(REGION_OF_MODEL.length)) === wanted,
  );
  return where ? { where, value: env[where]?.trim() ?? '' } : undefined;
}
