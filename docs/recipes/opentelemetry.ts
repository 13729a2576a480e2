// A span for each wait and each hold. Needs @opentelemetry/api, and an SDK with a context manager.
import { tracingChannel } from 'node:diagnostics_channel';
import { type Span, SpanStatusCode, type Tracer, trace } from '@opentelemetry/api';
import type { HoldTrace, WaitTrace } from 'redis-baton';

/** Traces every client of this process. Returns a function that stops it. */
export function traceLocks(tracer: Tracer = trace.getTracer('redis-baton')): () => void {
  const stops = [
    follow<WaitTrace>(tracer, 'baton:wait', (span, { result }) => span.setAttribute('baton.granted', Boolean(result))),
    follow<HoldTrace>(tracer, 'baton:hold', (span, { hold }) => {
      if (hold.token !== undefined) span.setAttribute('baton.token', hold.token);
    }),
  ];
  return () => {
    for (const stop of stops) stop();
  };
}

function follow<Message extends WaitTrace | HoldTrace>(
  tracer: Tracer,
  channelName: string,
  annotate: (span: Span, message: Message) => void,
): () => void {
  const spans = new WeakMap<Message, Span>();
  const subscribers = {
    // This runs in the caller's context, so the caller's active span becomes the parent.
    start(message: Message) {
      spans.set(message, tracer.startSpan(channelName, { attributes: { 'baton.name': message.name } }));
    },
    end() {},
    error(message: Message) {
      const error = message.error instanceof Error ? message.error : new Error(String(message.error));
      spans.get(message)?.setStatus({ code: SpanStatusCode.ERROR, message: error.message }).recordException(error);
    },
    asyncStart() {},
    asyncEnd(message: Message) {
      const span = spans.get(message);
      if (!span) return;
      annotate(span, message);
      span.end();
    },
  };
  const channel = tracingChannel<unknown, Message>(channelName);
  channel.subscribe(subscribers);
  return () => channel.unsubscribe(subscribers);
}
