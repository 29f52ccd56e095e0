/** A failure that a person can act on: the message names the cause, and `cure` what to do about it. */
export class RoundpenError extends Error {
  readonly cure: string | undefined;

  constructor(message: string, cure?: string, options?: ErrorOptions) {
    super(message, options);
    this.name = new.target.name;
    this.cure = cure;
  }
}

/** Bad flags, or a bad loop file, plan or policy. Exit code 2. */
export class UsageError extends RoundpenError {}

/** The engine, image, setup, credentials or provider failed. Exit code 3. */
export class EnvironmentError extends RoundpenError {}

/** Containment was not as asked, or a sandbox broke protocol. Exit code 4. */
export class SecurityError extends RoundpenError {}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

export function cureOf(error: unknown): string | undefined {
  return error instanceof RoundpenError ? error.cure : undefined;
}

/** The cause, and then the cure if there is one. */
export function describeError(error: unknown, separator = ' '): string {
  return [messageOf(error), cureOf(error)].filter(Boolean).join(separator);
}

/** The `code` of a system error, such as `ENOENT`. */
export function codeOf(error: unknown): string | undefined {
  return error instanceof Error && 'code' in error && error.code != null ? String(error.code) : undefined;
}

/** Runs `action`, and returns undefined if a file or folder that it needs does not exist. */
export function unlessMissing<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    if (codeOf(error) === 'ENOENT') return undefined;
    throw error;
  }
}

/** Runs `action`, and returns undefined if it throws. It is for parsers and caches, where the cause does not matter. */
export function orUndefined<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch {
    return undefined;
  }
}

/** Whether a message reports a full disk. The last two patterns are git's, which leave out the cause. */
export function saysDiskFull(message: string): boolean {
  return /no space left|out of diskspace|disk is full|quota exceeded|unable to write new.index|couldn't write '/im.test(
    message,
  );
}
