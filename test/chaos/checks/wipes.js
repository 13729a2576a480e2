import { NOTICE } from '../settings.js';

/** Whether the holders of locks that the server lost may still be unaware of it at `time`. */
export const followsWipe = (wiped, time) => wiped.some(({ from, to }) => from <= time && time <= to + NOTICE);
