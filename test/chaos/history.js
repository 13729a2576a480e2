// Each process appends fixed-size records to a file of its own. A record states only what has already
// happened, so a SIGKILL loses the last few and never makes the rest untrue.
import { openSync, readdirSync, readFileSync, writeSync } from 'node:fs';
import { join } from 'node:path';

/** A hold was valid from `from` to `to`, with the token `mark` or 0. It is written in slices, in case of a kill. */
export const HELD = 1;
/** A request with a promised order was made at `from`, was known to be queued at `mark`, and granted at `to`. */
export const ORDERED = 2;
/** Wait number `mark` was open after the last fault. */
export const WAITING = 3;
/** That wait was granted, or ended as its caller had asked. */
export const SERVED = 4;
/** From `from` to `to`, a fault or a busy machine may have cost `seat` its places in the queues. */
export const DISTURBED = 5;
/** An unbounded wait was rejected at `to`, because the server was short of memory. */
export const REFUSED = 6;
/** A countDown of latch number `mark` was attempted no earlier than `from`. */
export const COUNTED = 7;
/** A wait for latch number `mark`, made after its count was set, was let through by `to`. */
export const PASSED = 8;
/** A renewed hold's wait on a condition ended at `to`. `grant` says whether it had every level back. */
export const RESUMED = 9;
/** A wait for a lock was open from `from` to `to`. Short ones are left out, and a long one is written repeatedly. */
export const WAITED = 10;
/** From `from` to `to`, the docs allow the locks that `seat` uses to lie idle, because of a fault. */
export const PAUSED = 11;
/** The server lost its locks at some time between `from` and `to`. */
export const WIPED = 12;
/** From `from` to `to` the server was nearly full, under a policy that evicts. */
export const FULL = 13;

export const EVERY_SEAT = 255;

export const touches = (disturbance, seat) => disturbance.seat === seat || disturbance.seat === EVERY_SEAT;

/** Whether `seat` was under a fault at the time `to`. */
export const isDisturbed = (disturbed, { seat, to }) =>
  disturbed.some((fault) => touches(fault, seat) && fault.from <= to && to <= fault.to);

const RECORD_SIZE = 32;
const BUFFER_SIZE = 2048 * RECORD_SIZE;
const FLUSH_PERIOD = 20;
const LIST_OF_KIND = {
  [HELD]: 'held',
  [ORDERED]: 'ordered',
  [WAITING]: 'waiting',
  [SERVED]: 'served',
  [DISTURBED]: 'disturbed',
  [REFUSED]: 'refused',
  [COUNTED]: 'counted',
  [PASSED]: 'passed',
  [RESUMED]: 'resumed',
  [WAITED]: 'waited',
  [PAUSED]: 'paused',
  [WIPED]: 'wiped',
  [FULL]: 'full',
};

/** Milliseconds on the machine's monotonic clock, which all processes share. */
export function clock() {
  const [seconds, nanos] = process.hrtime();
  return seconds * 1e3 + nanos / 1e6;
}

export function openHistory(dir, writer) {
  const file = openSync(join(dir, `${writer}.history`), 'ax');
  const buffer = Buffer.alloc(BUFFER_SIZE);
  let used = 0;
  const flush = () => {
    for (let written = 0; written < used; ) written += writeSync(file, buffer, written, used - written);
    used = 0;
  };
  setInterval(flush, FLUSH_PERIOD).unref();
  return {
    flush,
    /** `grant` is true on one record of each grant, by which they are counted. */
    write(kind, { seat, type = 0, grant = false, resource = 0, weight = 0, from = 0, to = 0, mark = 0 }) {
      buffer[used] = kind;
      buffer[used + 1] = seat;
      buffer[used + 2] = type;
      buffer[used + 3] = Number(grant);
      buffer.writeUInt16LE(resource, used + 4);
      buffer.writeUInt16LE(weight, used + 6);
      buffer.writeDoubleLE(from, used + 8);
      buffer.writeDoubleLE(to, used + 16);
      buffer.writeDoubleLE(mark, used + 24);
      used += RECORD_SIZE;
      if (used === BUFFER_SIZE) flush();
    },
  };
}

/** Every whole record in `dir`, in one list per kind. */
export function readHistory(dir) {
  const history = Object.fromEntries(Object.values(LIST_OF_KIND).map((list) => [list, []]));
  for (const name of readdirSync(dir).filter((file) => file.endsWith('.history'))) {
    const bytes = readFileSync(join(dir, name));
    for (let at = 0; at + RECORD_SIZE <= bytes.length; at += RECORD_SIZE) {
      history[LIST_OF_KIND[bytes[at]]].push({
        seat: bytes[at + 1],
        type: bytes[at + 2],
        grant: bytes[at + 3] === 1,
        resource: bytes.readUInt16LE(at + 4),
        weight: bytes.readUInt16LE(at + 6),
        from: bytes.readDoubleLE(at + 8),
        to: bytes.readDoubleLE(at + 16),
        mark: bytes.readDoubleLE(at + 24),
      });
    }
  }
  return history;
}
