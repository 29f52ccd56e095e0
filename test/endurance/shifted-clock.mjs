// A preload that sets one process's wall clock off by the milliseconds in the file CLOCK_SHIFT_FILE.
import { readFileSync } from 'node:fs';

const realNow = Date.now;
Date.now = () => realNow() + Number(readFileSync(process.env.CLOCK_SHIFT_FILE, 'utf8'));
globalThis.Date = new Proxy(Date, {
  construct: (Real, args, target) => Reflect.construct(Real, args.length > 0 ? args : [Date.now()], target),
});
