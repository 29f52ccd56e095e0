/** Writes the loop file's JSON Schema, for editors. Run it after a build, whenever the loop schema changes. */
import { writeFileSync } from 'node:fs';
import { loopJsonSchema } from '../dist/init/json-schema.js';

writeFileSync(
  new URL('../schema/loop.json', import.meta.url),
  `${JSON.stringify(loopJsonSchema(), null, 2)}\n`,
);
