#!/usr/bin/env node
import { main } from './program.js';

// A reader that has seen enough, such as `head`, is no error.
process.stdout.on('error', () => {});
process.stderr.on('error', () => {});

// A workflow can wait for what never comes. Node would then exit as if all had gone well.
const abandoned = () => {
  console.error('error: roundpen was left waiting for something that can no longer happen.');
  process.exitCode = 3;
};
process.once('beforeExit', abandoned);

void main(process.argv).then((code) => {
  process.off('beforeExit', abandoned);
  process.exitCode = code;
});
