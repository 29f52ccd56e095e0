import type { HostEnv } from '../host/paths.js';
import type { RunEvent } from '../journal/events.js';
import type { RunState } from '../journal/state.js';
import type { NotifySettings, UrlSource } from '../loopfile/notify-settings.js';
import { messageOf } from '../util/errors.js';
import { MAX_TIMER_MS } from '../util/units.js';
import { type Notice, noticeFor } from './notice.js';
import { PAYLOADS } from './payloads.js';
import { request, runCommand } from './send.js';

/** Tells the operator about one run. A failure goes to `onFailure`, once, and never reaches the run. */
export function createNotifier(settings: NotifySettings, env: HostEnv, onFailure: (message: string) => void) {
  const pending = new Set<Promise<void>>();
  const reported = new Set<string>();
  let heartbeatTimer: NodeJS.Timeout | undefined;
  let closed = false;

  function send(target: string, deliver: () => Promise<void>): void {
    const sending = Promise.resolve()
      .then(deliver)
      .catch((error) => {
        const message = `Could not notify ${target}: ${messageOf(error)}. Check \`notify\` in your config.`;
        if (!reported.has(message)) onFailure(message);
        reported.add(message);
      })
      .catch(() => {})
      .finally(() => pending.delete(sending));
    pending.add(sending);
  }

  function read(source: UrlSource): string {
    if (typeof source === 'string') return source;
    const value = env[source.env]?.trim();
    if (!value) throw new Error(`${source.env} is not set`);
    return value;
  }

  function announce(notice: Notice): void {
    const { webhooks, command } = settings;
    for (const [index, { url, format, token }] of webhooks.entries()) {
      send(`webhook ${index + 1}`, () => {
        const payload = PAYLOADS[format](notice);
        if (token) payload.headers.authorization = `Bearer ${read(token)}`;
        return request(read(url), payload, env);
      });
    }
    if (command) send('the command', () => runCommand(command, notice, env));
  }

  return {
    /** Returns at once, and never throws. */
    observe(event: RunEvent, state: RunState): void {
      if (closed) return;
      const { heartbeat, on } = settings;
      if (heartbeat && !heartbeatTimer) {
        const beat = () => send('the heartbeat', () => request(read(heartbeat.url), undefined, env));
        heartbeatTimer = setInterval(beat, Math.min(heartbeat.every, MAX_TIMER_MS)).unref();
        beat();
      }
      const notice = noticeFor(event, state);
      // A blocked run has also ended.
      if (notice && (on.includes(notice.event) || (notice.event === 'blocked' && on.includes('ended')))) {
        announce(notice);
      }
    },
    /** Stops the heartbeat, and waits for what is still being sent. */
    async close(): Promise<void> {
      closed = true;
      clearInterval(heartbeatTimer);
      await Promise.all(pending);
    },
  };
}
