import { BaseSequencer } from 'vitest/node';

/** The files that take longest. One that started late would run on alone after the rest. */
const SLOW = /contract|faults\/|memory\.test|failover|replicas|targets|red-lock|examples|chaos|simulator|generated/;

/** Vitest goes by the times of the last run, and a fresh checkout has none. */
export class SlowFirst extends BaseSequencer {
  async sort(files) {
    const isQuick = ({ moduleId }) => !SLOW.test(moduleId.slice(this.ctx.config.root.length));
    // A process is used again only if the very next file can share it, so those files stay together, at the end.
    const rank = (file) => (file.project.config.isolate ? 0 : 2) + Number(isQuick(file));
    return (await super.sort(files)).toSorted((a, b) => rank(a) - rank(b));
  }
}
