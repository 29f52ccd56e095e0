/** The keys that have a value, of those that are named. */
export function pick<T, K extends keyof T>(from: T, ...keys: K[]): Pick<T, K> {
  const present = keys.filter((key) => from[key] !== undefined);
  return Object.fromEntries(present.map((key) => [key, from[key]])) as Pick<T, K>;
}

export function omit<T>(from: Record<string, T>, ...keys: string[]): Record<string, T> {
  return Object.fromEntries(Object.entries(from).filter(([key]) => !keys.includes(key)));
}
