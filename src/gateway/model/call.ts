import type { ServerResponse } from 'node:http';
import { RoundpenError } from '../../errors.js';
import { scrubText } from '../scrub.js';
import type { Trouble } from '../types.js';
import type { Account } from './account.js';
import { type Exchange, type Outgoing, UnreadableReply } from './exchange.js';
import { Meter } from './meter.js';
import { inputOf } from './prices.js';
import { type Charge, FREE, type Quote } from './quote.js';
import { troubleOfAnswer, troubleOfEvent, troubleOfFailure } from './trouble.js';

const LONGEST_ERROR = 64 * 1024;

export interface Call {
  account: Account;
  exchange: Exchange;
  outgoing: Outgoing;
  quote: Quote;
  streaming: boolean;
  /** Aborts when the sandbox hangs up, or its door closes. */
  signal: AbortSignal;
}

export interface Outcome {
  charge: Charge;
  /** The provider's count of the input, where one pass read it all. */
  input?: number;
  /** Whether the reply went through to its end. */
  whole: boolean;
  trouble: Trouble | undefined;
}

/** Makes a call that has been reserved for, and says what it came to, however it ended. It never throws. */
export async function makeCall(call: Call, response: ServerResponse): Promise<Outcome> {
  const { account, exchange, quote, signal } = call;
  const meter = new Meter(account.provider);
  const succeeded = () => exchange.status >= 200 && exchange.status < 300;
  const started = performance.now();
  let errorText = '';
  let failure: unknown;
  try {
    await exchange.run(call.outgoing, response, (chunk) => {
      if (succeeded()) meter.push(chunk);
      else if (errorText.length < LONGEST_ERROR) errorText += chunk;
    });
  } catch (error) {
    failure = error;
  }
  meter.end();

  const { status, headers, sent, secrets } = exchange;
  const { passes, error } = meter.reading;
  const billable = status === 0 ? sent : succeeded();
  const cut = call.streaming && failure !== undefined && !(failure instanceof UnreadableReply);
  const [pass] = passes?.length === 1 ? passes : [];

  let trouble: Trouble | undefined;
  if (failure instanceof RoundpenError) trouble = fatal(failure);
  else if (status > 0 && !succeeded()) {
    trouble = troubleOfAnswer(account, { status, headers, text: scrubText(errorText, secrets) }, Date.now());
  } else if (error)
    trouble = troubleOfEvent(account, { ...error, message: scrubText(error.message, secrets) });
  else if (failure && !signal.aborted) trouble = troubleOfFailure(account, failure);

  return {
    charge: billable ? meter.charge(quote, performance.now() - started, cut) : FREE,
    input: pass && inputOf(pass.tokens),
    // Agents hang up as soon as they have read the last event.
    whole: failure === undefined || (meter.reading.ended && signal.aborted),
    trouble,
  };
}

export function fatal(error: RoundpenError): Trouble {
  return { kind: 'fatal', message: error.message, cure: error.cure ?? '' };
}
