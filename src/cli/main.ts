#!/usr/bin/env node
import { main } from './program.js';

// A reader that has seen enough, such as `head`, is no error.
process.stdout.on('error', () => {});
process.stderr.on('error', () => {});

void main(process.argv).then((code) => {
  process.exitCode = code;
});
