// What Baton aims for. A goal is met when the median advantage over the rival is at least `atLeast`.
const overPeer = (figure, atLeast) => ({ rival: 'peer', figure, atLeast });
const overJava = (atLeast) => ({ rival: 'java', figure: 'throughput', atLeast });
const LARGE_MULTI = [
  { rival: 'redisson-java:default', figure: 'throughput', atLeast: 10 },
  { rival: 'redisson-java:grouped', figure: 'throughput', atLeast: 10 },
  { rival: 'redlock', figure: 'throughput', atLeast: 1 },
];

const ON_ONE_SERVER = {
  solo: [overPeer('throughput', 0.9)],
  spread: [overPeer('throughput', 3)],
  hot: [overPeer('throughput', 50), overPeer('worst', 10), overJava(2)],
  'hot-fair': [overPeer('throughput', 1), overPeer('p99', 10), overJava(2)],
  serial: [overPeer('throughput', 2), overPeer('p99', 10)],
  apart: [overPeer('throughput', 2), overPeer('p99', 4)],
  handoff: [overPeer('idle', 2)],
  'read-write': [overJava(2)],
  semaphore: [overJava(2)],
  'multi-100': LARGE_MULTI,
  'multi-10000': LARGE_MULTI,
};
const ON_SEVERAL = { spread: [overPeer('throughput', 1.5)] };

export function goalsOf({ workload, setting }) {
  return (['replica', 'cluster'].includes(setting) ? ON_SEVERAL : ON_ONE_SERVER)[workload] ?? [];
}
