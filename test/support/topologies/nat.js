import { HOST } from '../server.js';

/** Puts `startFront(port)` before each of `servers`. Resolves to the fronts, and the `natMap` that leads to them. */
export async function behindFronts(servers, startFront) {
  const fronts = await Promise.all(servers.map(({ port }) => startFront(port)));
  const addresses = fronts.map(({ port }) => ({ host: HOST, port }));
  const natMap = Object.fromEntries(servers.map(({ port }, index) => [`${HOST}:${port}`, addresses[index]]));
  return { fronts, addresses, natMap };
}
