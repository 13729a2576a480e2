// One file, so that each JVM is started once and serves every suite.
import { randomUUID } from 'node:crypto';
import { afterAll, beforeAll, describe } from 'vitest';
import { cluster, standalone } from '../support/deployments.js';
import { VERSIONS } from './build-java.js';
import { startJava, startNode } from './peer.js';
import { describeContention } from './suites/contention.js';
import { describeFairOrder } from './suites/fair-order.js';
import { describeFaults } from './suites/faults.js';
import { describeReadWrite } from './suites/read-write.js';
import { describeSharing } from './suites/sharing.js';
import { describeWakeUps } from './suites/wake-ups.js';

const running = new Map();
beforeAll(async () => {
  for (const deployment of [standalone, cluster]) running.set(deployment, await deployment.start());
});
afterAll(() => Promise.all([...running.values()].map((redis) => redis.stop())));

describe.each(VERSIONS)('Redisson %s', (version) => {
  const starters = { Java: () => startJava(version), Node: startNode };
  const peers = {};
  const onBoth = (task) => Promise.all(Object.values(peers).map(task));
  beforeAll(() => {
    Object.assign(peers, { Java: starters.Java(), Node: starters.Node() });
  });
  afterAll(() => onBoth((peer) => peer.kill()));

  for (const deployment of [standalone, cluster]) {
    describe(`on ${deployment.title}`, () => {
      beforeAll(async () => {
        await onBoth((peer) => peer.connect(running.get(deployment)));
        // A cold JVM loads classes for longer than a wake-up may take.
        await onBoth((peer) => peer.open('multi', randomUUID()).canTake());
      });
      afterAll(() => onBoth((peer) => peer.disconnect()));

      const scene = {
        title: `Redisson ${version} on ${deployment.title}`,
        peers,
        starters,
        redis: () => running.get(deployment),
      };
      const isNewest = version === VERSIONS[0];
      describeSharing(scene);
      describeReadWrite(scene);
      describeWakeUps(scene);
      describeFairOrder(scene);
      describeContention(scene, { everyLoad: isNewest && deployment === standalone });
      // These start more JVMs and wait for leases, so each version and each deployment gets them once.
      if (isNewest === (deployment === standalone)) describeFaults(scene);
    });
  }
});
