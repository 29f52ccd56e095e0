import { expect, test } from 'vitest';
import { readYaml } from '../../src/util/yaml.js';

const uses = (name, count) => `[${`*${name},`.repeat(count)}]`;
const read = (text) => readYaml(Buffer.from(text), 'a.yml');

test('a file may use its anchors often, unless that would make it huge', () => {
  const nested = (count) => `b: &b ${uses('a', count)}\nc: ${uses('b', count)}`;
  expect(read(`a: &a x\n${nested(50)}`).c).toHaveLength(50);
  expect(() => read(`a: &a x\n${nested(200)}`)).toThrow('Excessive alias count');
  expect(() => read(`a: &a ${'x'.repeat(100_000)}\n${nested(50)}`)).toThrow('Excessive alias count');
});
