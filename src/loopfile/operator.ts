import { readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { z } from 'zod';
import { bringSchema } from '../agents/home/types.js';
import { forgeSettings, pushSettings } from '../forges/settings.js';
import { configFile, type HostEnv } from '../host/paths.js';
import { modelSettingsSchema } from '../models/settings.js';
import { resolvePolicyNames } from '../policy/names.js';
import { engineSettingsSchema } from '../sandbox/backends.js';
import { codeOf, messageOf, UsageError } from '../util/errors.js';
import { parseWith } from '../util/parse.js';
import { cap } from '../util/schemas.js';
import { dollars, duration, formatVersion } from '../util/units.js';
import { readYaml } from '../util/yaml.js';
import { notifySettingsSchema } from './notify-settings.js';

/** What only the operator decides. No file in a repository can set any of it. */
export const operatorSchema = z.strictObject({
  version: formatVersion,
  ...engineSettingsSchema.shape,
  models: modelSettingsSchema.prefault({}).describe('Where model calls go, and what they cost'),
  notify: notifySettingsSchema.prefault({}).describe('How you hear about a run'),
  policy: z
    .array(z.string())
    .default([])
    .describe('The built-in policies or policy files that are added to every run'),
  ceiling: z
    .strictObject({
      usd: dollars.optional().describe('The most dollars; by default it is 25'),
      time: duration.optional().describe('The most time; by default it is 10h'),
    })
    .default({})
    .describe('What a loop may ask for without `roundpen trust`'),
  forges: forgeSettings,
  push: pushSettings.describe('Where work is pushed; naming a remote allows a push with nobody watching'),
  bring: bringSchema.describe('What a built-in agent gets from its home folder on this machine, or all'),
  caps: z
    .strictObject({
      daily: cap.default({}).describe('The cap for each local day'),
      monthly: cap.default({}).describe('The cap for each local month'),
    })
    .prefault({})
    .describe('The caps on all your runs together'),
});

export type OperatorConfig = z.output<typeof operatorSchema>;

export function loadOperatorConfig(env: HostEnv): OperatorConfig {
  const file = configFile(env);
  let bytes: Uint8Array = new Uint8Array();
  try {
    bytes = readFileSync(file);
  } catch (error) {
    if (codeOf(error) !== 'ENOENT' || env.ROUNDPEN_CONFIG) {
      throw new UsageError(
        `Cannot read ${file}: ${messageOf(error)}`,
        'Fix the file, or point ROUNDPEN_CONFIG at another.',
      );
    }
  }
  const config = parseWith(operatorSchema, readYaml(bytes, file) ?? {}, file);
  return { ...config, policy: resolvePolicyNames(config.policy, dirname(file)) };
}
