import { BaseSequencer } from 'vitest/node';

/** The slowest files, then the slow ones. One that started late would run on alone after the rest. */
const SLOW = [
  /replica-outages|idle|generated|memory\.test|contract-cluster|redisson\/contract|lost-while-working|wake-ups/,
  /contract|faults\/|topologies\/|released\/|examples|processes|cli\/run|model|chaos|simulator|inspect|fairness/,
];
/** These start dozens of servers, which is too much while every worker is still loading. */
const NOT_FIRST = /red-lock|faults\/server/;

/** Vitest goes by the times of the last run, and a fresh checkout has none. */
export class SlowFirst extends BaseSequencer {
  async sort(files) {
    const rank = ({ moduleId, project }) => {
      const path = moduleId.slice(project.config.root.length);
      const slow = SLOW.findIndex((pattern) => pattern.test(path));
      const place = NOT_FIRST.test(path) ? SLOW.length + 1 : slow < 0 ? SLOW.length : slow;
      // A process is used again only if the very next file can share it, so those files stay together, at the end.
      return (project.config.isolate ? 0 : 10) + place;
    };
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}
