import type { HostEnv } from '../host/paths.js';
import type { Managed } from '../managed/schema.js';
import { describeError } from '../util/errors.js';
import { destinationOf } from './destination.js';
import type { Trace, TraceOptions } from './trace.js';

export type { Trace };

/** Begins a trace, if there is a collector for it. Only then is OpenTelemetry loaded. Bad settings fail no run. */
export async function openTrace(
  env: HostEnv,
  managed: Managed,
  options: TraceOptions,
): Promise<Trace | undefined> {
  try {
    const destination = destinationOf(env, managed);
    return destination && (await import('./trace.js')).startTrace(destination, options);
  } catch (error) {
    options.warn(`No trace is sent. ${describeError(error)}`);
    return undefined;
  }
}
