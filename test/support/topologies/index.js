export { startCluster } from './cluster.js';
export { startReplicated } from './replicated.js';
export { startSentinel } from './sentinel.js';
