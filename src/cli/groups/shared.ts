export const ID = "a run's id, or its start; by default this repository's latest";

/** For a flag that may be repeated. */
export function collect(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}
