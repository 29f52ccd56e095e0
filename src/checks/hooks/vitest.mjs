// Module hooks that hand each new Vitest instance to preload.cjs. Vitest exports no way to reach it.
const CLASS = /^(class Vitest|(?:var|let|const) Vitest = class(?: \w+)?) \{/m;
const FIELD = "#roundpen = globalThis[Symbol.for('roundpen.vitest')]?.(this);";

function expose(url, loaded) {
  if (!url.includes('/vitest/dist/') || !loaded.source) return loaded;
  const source = typeof loaded.source === 'string' ? loaded.source : new TextDecoder().decode(loaded.source);
  return { ...loaded, source: source.replace(CLASS, `$& ${FIELD}`) };
}

export const load = async (url, context, next) => expose(url, await next(url, context));
export const loadSync = (url, context, next) => expose(url, next(url, context));
