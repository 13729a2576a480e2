import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

// This directory is a package of its own, so the name resolves only from the repository's root.
const entry = createRequire(new URL('../package.json', import.meta.url)).resolve('redis-baton');

export const { createClient, locked } = await import(pathToFileURL(entry));
