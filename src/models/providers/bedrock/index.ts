import { z } from 'zod';
import { fatal } from '../../failure.js';
import { CLOUDS } from '../../sign-in/index.js';
import { isOn, under } from '../api-key.js';
import {
  baseUrlOf,
  cloudConfig,
  cloudSettings,
  firstGiven,
  foundOr,
  keyIn,
  label,
  passedVariables,
  requireLabel,
} from '../cloud.js';
import type { Provider, ProviderConfig } from '../provider.js';
import { dialect, inOwnAccount, toInvokeModel } from './invoke.js';
import { profileRegion } from './profile.js';
import { awsLogin } from './signature.js';

const title = 'Amazon Bedrock';
const schema = cloudSettings.extend({
  region: label.optional().describe('The AWS region'),
  profile: z.string().min(1).optional().describe('The AWS profile to sign in with'),
  mantle: z.boolean().optional().describe('Whether to call the Mantle endpoint in place of InvokeModel'),
});

/** Claude Code's own default. */
const DEFAULT_REGION = { value: 'us-east-1', where: 'The region' };
const EXPIRED = /^(ExpiredToken|UnrecognizedClient|InvalidClientTokenId)/;

/** Claude on AWS, through InvokeModel or Mantle. With both switched on, a model's id decides, as in Claude Code. */
export const bedrock: Provider<z.output<typeof schema>> = {
  title,
  protocols: ['messages'],
  settings: schema,
  configure(settings, hostEnv, listed) {
    // A profile in the config wins over keys in the environment, as the AWS CLI's --profile does.
    const { profile } = settings;
    const env = profile ? { ...hostEnv, AWS_PROFILE: profile, AWS_ACCESS_KEY_ID: undefined } : hostEnv;
    const hasMantle = settings.mantle ?? isOn(env.CLAUDE_CODE_USE_MANTLE);
    const hasInvoke = !hasMantle || (!settings.mantle && isOn(env.CLAUDE_CODE_USE_BEDROCK));
    const isMantle = (model: string) => hasMantle && (!hasInvoke || /^anthropic\.[^:]+$/.test(model));

    let given = firstGiven(
      ['models.bedrock.region', settings.region],
      ['AWS_REGION', 'AWS_DEFAULT_REGION'],
      env,
    );
    const region = () => {
      given ??= profileRegion(env) ?? DEFAULT_REGION;
      return requireLabel(given, 'us-east-1');
    };
    const baseOf = (mantle: boolean) => {
      const variables = mantle
        ? ['ANTHROPIC_BEDROCK_MANTLE_BASE_URL']
        : ['ANTHROPIC_BEDROCK_BASE_URL', 'AWS_ENDPOINT_URL_BEDROCK_RUNTIME'];
      const fips = isOn(env.AWS_USE_FIPS_ENDPOINT) ? '-fips' : '';
      return baseUrlOf(
        firstGiven(['models.bedrock.baseUrl', settings.baseUrl], variables, env),
        mantle
          ? `https://bedrock-mantle.${region()}.api.aws/anthropic`
          : `https://bedrock-runtime${fips}.${region()}.amazonaws.com`,
      );
    };
    const urlOf = (mantle: boolean) => foundOr(() => baseOf(mantle), 'https://bedrock-runtime.amazonaws.com');
    const ownId = (model: string) => inOwnAccount(model, Object.values(passedVariables(env)));

    const common = cloudConfig({
      ...{ name: 'bedrock', title, settings, env, listed },
      switches: ['BEDROCK', 'MANTLE'],
      hosts: () => [urlOf(false).host, urlOf(true).host],
      keys: profile ? [] : [keyIn('AWS_BEARER_TOKEN_BEDROCK', env)],
      library: { source: 'your AWS login', login: () => awsLogin(region(), env) },
      variables: (key, gatewayUrl) => ({
        AWS_REGION: region(),
        ANTHROPIC_AUTH_TOKEN: key,
        ...(hasInvoke && {
          CLAUDE_CODE_USE_BEDROCK: '1',
          CLAUDE_CODE_SKIP_BEDROCK_AUTH: '1',
          ANTHROPIC_BEDROCK_BASE_URL: gatewayUrl,
        }),
        ...(hasMantle && {
          CLAUDE_CODE_USE_MANTLE: '1',
          CLAUDE_CODE_SKIP_MANTLE_AUTH: '1',
          ANTHROPIC_BEDROCK_MANTLE_BASE_URL: gatewayUrl,
        }),
      }),
      prepare(call) {
        const model = ownId(String(call.body?.model));
        if (isMantle(model) && !call.inDialect) return { ...call, body: { ...call.body, model } };
        return toInvokeModel(call, model);
      },
    });
    return {
      ...common,
      // Finding the region may read AWS's config, which is left alone unless Bedrock is used.
      get url() {
        return urlOf(!hasInvoke);
      },
      urlOf: (model) => urlOf(isMantle(model)),
      idOf(name) {
        const area = /^(us-gov|us|eu)-/.exec(region())?.[1] ?? 'global';
        return `${hasInvoke ? `${env.ANTHROPIC_BEDROCK_REGION_PREFIX || area}.` : ''}anthropic.${name}`;
      },
      dialect: hasInvoke ? dialect : undefined,
      billsCutReplies: true,
      price(model, prices) {
        const id = ownId(model);
        return prices.find(id, { regional: !/(^|\/)global\./.test(id) });
      },
      locate: (route) => under(baseOf(route ? route.startsWith('/v1/') : !hasInvoke), route),
      saysExpired: (status, headers) => status === 403 && EXPIRED.test(String(headers['x-amzn-errortype'])),
      explain,
    };
  },
};

const explain: ProviderConfig['explain'] = ({ status, code, detail, message }) => {
  if (status === 401 || EXPIRED.test(code)) return fatal(message, CLOUDS.aws.cure);
  if (code === 'InvalidSignatureException')
    return fatal(message, "Check this machine's clock, the region and the secret key");
  if (status === 403)
    return fatal(message, 'Let this identity invoke the model: docs/providers.md lists the IAM actions');
  if (status === 404)
    return fatal(message, 'Enable the model for your account in this region, in the Bedrock console');
  if (status === 400 && /model identifier|inference profile|not allowed for this account/i.test(detail))
    return fatal(
      message,
      'Name an inference profile that this region has, such as global.anthropic.claude-opus-5-6',
    );
  if (code === 'ServiceQuotaExceededException') return { kind: 'rate-limit', message };
  return status === 424 ? { kind: 'outage', message } : undefined;
};
