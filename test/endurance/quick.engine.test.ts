import { test } from 'vitest';
import { killAndResume } from './kills.js';

test('a run that is killed at six random points loses nothing', () => killAndResume(6));
