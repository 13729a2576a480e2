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
export const RESOURCES = Array.from({ length: TABLES.length * NAMES_PER_TABLE }, (_, resource) => resource);
export const keyOf = (resource) => `baton:{${nameOf(resource)}}`;
