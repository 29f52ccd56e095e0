import { expect, test } from 'vitest';
import { codeOf } from '../../src/util/errors.js';

test.each([
  ['ENOENT', 'ENOENT'],
  [404, '404'],
  [undefined, undefined],
  [null, undefined],
])('an error whose code is %s gives %s', (code, expected) => {
  expect(codeOf(Object.assign(new Error('failed'), { code }))).toBe(expected);
});
