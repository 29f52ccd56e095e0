import { ROOT_CONTEXT, type Span, SpanKind, SpanStatusCode, type Tracer, trace } from '@opentelemetry/api';
import type { Activity } from '../agents/types.js';
import type { CheckResult } from '../checks/types.js';
import type { EventOf, RunEvent } from '../journal/events.js';
import type { RunState } from '../journal/state.js';
import { truncate } from '../util/format.js';
import {
  checkFacts,
  egressFacts,
  endingFacts,
  type Facts,
  messages,
  modelFacts,
  providerName,
  steeringFacts,
  toolFacts,
  verdictFacts,
} from './attributes.js';

interface OpenStep {
  span: Span;
  /** The latest tool call. Results name no call, so with calls that overlap there is no telling whose one is. */
  call?: { span: Span; summary: string; overlaps: boolean };
}

interface SpanOptions {
  tracer: Tracer;
  state: RunState;
  content: boolean;
  /** The span of the workflow that this run is a stage of. */
  parent: Span | undefined;
  /** The spans are those of `roundpen shell`, and not of the run itself. */
  shell: boolean;
}

const NO_FACTS: Facts = { attributes: {} };

/** Turns a run's events into a tree of spans: the run, its iterations, their steps, and what happened in each. */
export class RunSpans {
  readonly root: Span;
  /** How many spans have been made. */
  count = 0;
  private readonly iterations = new Map<number | undefined, Span>();
  private readonly steps = new Map<string, OpenStep>();
  private now = new Date();

  constructor(private readonly options: SpanOptions) {
    const { loop, base, trigger, policyHash } = options.state;
    const workflow = { 'gen_ai.operation.name': 'invoke_workflow', 'gen_ai.workflow.name': loop.name };
    this.root = this.begin(options.shell ? 'shell' : `invoke_workflow ${loop.name}`, options.parent, {
      attributes: {
        ...(!options.shell && workflow),
        'vcs.ref.base.revision': base,
        'roundpen.run.trigger': trigger?.kind,
        'roundpen.policy.hash': policyHash,
      },
      content: { 'gen_ai.input.messages': messages('user', loop.prompt) },
    });
  }

  observe(event: RunEvent): void {
    const { state } = this.options;
    this.now = new Date(event.at);
    const step = 'step' in event && event.step ? this.steps.get(event.step) : undefined;
    switch (event.type) {
      case 'run.prepared':
        this.root.setAttributes({
          'roundpen.engine': event.engine,
          'container.image.name': state.loop.image.from ?? event.image.name,
          'container.image.id': event.image.id,
        });
        break;
      case 'iteration.started':
        this.end(this.iterations.get(event.n));
        this.iterations.set(
          event.n,
          this.begin('iteration', this.root, { attributes: { 'roundpen.iteration': event.n } }),
        );
        break;
      case 'iteration.ended':
        this.checks(event.checks, 'iteration', this.iterations.get(event.n));
        this.end(this.iterations.get(event.n), verdictFacts(event, state.iterations.at(-1)?.costUsd));
        this.iterations.delete(event.n);
        break;
      case 'step.started':
        this.steps.set(event.step, { span: this.beginStep(event) });
        break;
      case 'step.ended':
        this.endStep(event.step);
        break;
      case 'activity':
        if (step) this.activity(step, event.activity);
        break;
      case 'model':
        // A workflow's journal repeats the calls and requests of its stages, which have spans of their own.
        if (!step) break;
        step.span.setAttribute('gen_ai.provider.name', providerName(event.provider));
        this.end(this.begin(`chat ${event.model}`, step.span, modelFacts(event), event.ms ?? 0));
        break;
      case 'egress':
        if (step) this.end(this.begin('egress', step.span, egressFacts(event)));
        break;
      case 'host.allowed':
      case 'operator.said':
        this.end(this.begin(event.type, this.root, steeringFacts(event)));
        break;
      case 'base.measured':
      case 'head.measured':
      case 'head.confirmed':
        this.checks(event.checks, event.type === 'base.measured' ? 'base' : 'head');
        break;
      case 'run.ended':
        this.note(this.root, endingFacts(event, state.head, state.costUsd));
        break;
    }
  }

  /** Ends every span that is still open, since only an ended one is sent. */
  close(): void {
    this.now = new Date();
    for (const step of this.steps.keys()) this.endStep(step);
    for (const span of [...this.iterations.values(), this.root]) this.end(span);
  }

  private beginStep({ role, snapshot, iteration }: EventOf<'step.started'>): Span {
    const { loop, id } = this.options.state;
    const parent = this.iterations.get(iteration) ?? this.root;
    const attributes = { 'roundpen.step.role': role, 'roundpen.step.snapshot': snapshot };
    if (!['agent', 'judge', 'stage'].includes(role))
      return this.begin(`step ${role}`, parent, { attributes });
    const agent = (role === 'judge' && loop.judge) || loop.agent;
    const name = 'name' in agent ? agent.name : 'command';
    return this.begin(`invoke_agent ${name}`, parent, {
      attributes: {
        ...attributes,
        'gen_ai.operation.name': 'invoke_agent',
        'gen_ai.agent.name': name,
        'gen_ai.conversation.id': id,
      },
    });
  }

  private endStep(id: string): void {
    const step = this.steps.get(id);
    this.end(step?.call?.span);
    this.end(step?.span);
    this.steps.delete(id);
  }

  private activity(step: OpenStep, activity: Activity): void {
    const { call } = step;
    const beginCall = (tool: string, summary: string) => {
      const name = truncate(tool, 64);
      return this.begin(`execute_tool ${name}`, step.span, toolFacts(name, summary));
    };
    if (activity.kind === 'edit') this.end(beginCall('edit', activity.path));
    else if (activity.kind === 'tool') {
      this.end(call?.span);
      const { tool, summary } = activity;
      step.call = { span: beginCall(tool, summary), summary, overlaps: call !== undefined };
    } else if (activity.kind === 'tool-denied') {
      const isOpen = call?.summary === activity.summary;
      this.end(isOpen ? call.span : beginCall(activity.tool, activity.summary), {
        attributes: {},
        error: 'denied',
      });
      if (isOpen) step.call = undefined;
    } else if (activity.kind === 'tool-result' && call) {
      const content = { 'gen_ai.tool.call.result': activity.text };
      const result = { attributes: {}, content, error: activity.failed ? 'failed' : undefined };
      this.end(call.span, call.overlaps ? NO_FACTS : result);
      step.call = undefined;
    }
  }

  /** A result is journalled some time after its check ran, so these spans take no time. The step's span does. */
  private checks(results: CheckResult[], at: string, parent = this.root): void {
    for (const result of results) this.end(this.begin('check', parent, checkFacts(result, at)));
  }

  /** `tookMs` is for a call to another service, which is journalled once it is over. */
  private begin(name: string, parent: Span | undefined, facts: Facts, tookMs?: number): Span {
    const kind = tookMs === undefined ? SpanKind.INTERNAL : SpanKind.CLIENT;
    const startTime = new Date(this.now.getTime() - (tookMs ?? 0));
    const context = parent ? trace.setSpan(ROOT_CONTEXT, parent) : ROOT_CONTEXT;
    const span = this.options.tracer.startSpan(name, { kind, startTime }, context);
    this.count += 1;
    this.note(span, facts);
    return span;
  }

  private end(span: Span | undefined, facts = NO_FACTS): void {
    if (!span) return;
    this.note(span, facts);
    span.end(this.now);
  }

  private note(span: Span, { attributes, content, error }: Facts): void {
    span.setAttributes({ ...attributes, ...(this.options.content && content) });
    if (error) span.setAttribute('error.type', error).setStatus({ code: SpanStatusCode.ERROR });
  }
}
