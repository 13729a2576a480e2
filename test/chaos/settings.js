// Short, so that a fault of a second outlasts a lease.
export const LEASE = 800;
export const LONGEST_LEASE = 1200;
export const COMMAND_TIMEOUT = 500;
/** Redis drops a silent client's waiters after this long. */
export const WAITER_LAPSE = 5000;

export const SEATS = [0, 1, 2, 3];

/**
 * A table is a few seats that compete for the same names. Everyone sits at the first. The others are pairs,
 * so that half of them play on while one client is out.
 */
export const TABLES = [SEATS, ...SEATS.flatMap((one) => SEATS.slice(one + 1).map((other) => [one, other]))];
export const NAMES_PER_TABLE = 2;
export const TASKS_PER_TABLE = 2;

/** The history knows a name by its number, its resource. */
export const nameOf = (resource) => `chaos-${resource}`;
const TABLE_NAMES = TABLES.length * NAMES_PER_TABLE;

/** Resources that everyone shares, for the types that cannot use a table's names or need a crowd of their own kind. */
export const SIDE_RESOURCES = [0, 1, 2, 3].map((index) => TABLE_NAMES + index);
export const [SEMAPHORE, SPIN, QUORUM, MONITOR] = SIDE_RESOURCES;
export const RESOURCES = Array.from({ length: TABLE_NAMES + SIDE_RESOURCES.length }, (_, resource) => resource);

/** A token keeps its key for an hour, so each table has a name without tokens, whose key has to go. */
export const FENCED_RESOURCES = [...TABLES.map((_, table) => table * NAMES_PER_TABLE), MONITOR];
export const TOKEN_LIFETIME = 3_600_000;

export const PERMITS = 5;
export const QUORUM_NAMES = ['a', 'b', 'c'].map((member) => `${nameOf(QUORUM)}${member}`);

export const LATCH_COUNT = 3;
export const latchNameOf = (round) => `chaos-latch-${round}`;

export const keyOf = (name) => `baton:{${name}}`;
/** Every key but the latches', which come and go. */
export const KEYS = RESOURCES.flatMap((resource) => {
  if (resource === SPIN) return nameOf(resource);
  return resource === QUORUM ? QUORUM_NAMES.map(keyOf) : keyOf(nameOf(resource));
});
