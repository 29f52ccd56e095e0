const PREFACE_BYTES = 24;
const HEADER_BYTES = 9;
const GOAWAY = 7;

/**
 * Watches what the host's own session sends, for the frame with which it gives up on its peer. Node answers
 * some malformed frames with that alone: it raises no event, and ignores the peer from then on.
 */
export function watchForGoaway(onGoaway: () => void): (sent: Buffer) => void {
  let skip = PREFACE_BYTES;
  let partial: Buffer = Buffer.alloc(0);
  return (sent) => {
    const bytes = partial.length > 0 ? Buffer.concat([partial, sent]) : sent;
    let at = skip;
    for (; at + HEADER_BYTES <= bytes.length; at += HEADER_BYTES + bytes.readUIntBE(at, 3)) {
      if (bytes[at + 3] === GOAWAY) onGoaway();
    }
    skip = Math.max(0, at - bytes.length);
    partial = bytes.subarray(at);
  };
}
