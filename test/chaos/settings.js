// Short, so that a fault of a second outlasts a lease.
export const LEASE = 800;
export const LONGEST_LEASE = 1200;
export const COMMAND_TIMEOUT = 500;
/** Redis drops a silent client's waiters after this long. */
export const WAITER_LAPSE = 5000;

// What the docs promise, for the checks of stalls and lost data.
export const DEFAULT_WATCHDOG_TIMEOUT = 30_000;
export const DEFAULT_COMMAND_TIMEOUT = 3000;
/** Grants pause for a dead replica until it is marked down, and then for this long. */
export const PAUSE_AFTER_MARKED_DOWN = 2000;
export const LONGEST_REPLICA_PAUSE = 15_000;
export const PAUSE_AFTER_RESTART = 1500;
/** A client checks on its waits and on its server once a second. The rest is for a busy machine. */
export const NOTICE = 1500;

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

/** The resources of the clients with default options, which no client fault strikes. FRESH stands for unused names. */
export const DEFAULT_RESOURCES = [0, 1, 2].map((index) => RESOURCES.length + index);
export const [SHARED, FRESH, DESERTED] = DEFAULT_RESOURCES;
export const defaultSeatOf = (resource) => 100 + resource;
export const DEFAULT_PREFIX = 'default-';

/** Under heavy load a pair of seats has one task each for one of these, so nearly every grant there changes hands. */
export const RELAYS = Array.from({ length: 240 }, (_, index) => DESERTED + 1 + index);

/** The seats whose faults can leave `resource` idle. */
export function seatsAt(resource) {
  if (DEFAULT_RESOURCES.includes(resource)) return [defaultSeatOf(resource)];
  if (resource >= RELAYS[0]) return TABLES[1 + (resource % (TABLES.length - 1))];
  return TABLES[Math.floor(resource / NAMES_PER_TABLE)] ?? SEATS;
}

/** The first resource of the table that `resource` belongs to, or itself. */
export const tableOf = (resource) => (resource < TABLE_NAMES ? resource - (resource % NAMES_PER_TABLE) : resource);

/** A token keeps its key for an hour, so each table has a name without tokens, whose key has to go. */
export const FENCED_RESOURCES = [...TABLES.map((_, table) => table * NAMES_PER_TABLE), MONITOR, ...RELAYS];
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
