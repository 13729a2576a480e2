import { describeLockContract } from '../support/contract/index.js';
import { cluster, standalone } from '../support/deployments.js';
import { allTypes } from '../support/lock-types.js';

const inRedissonMode = (deployment) => ({
  title: `${deployment.title} in Redisson mode`,
  start: async () => ({ ...(await deployment.start()), options: { redisson: true } }),
});

const shared = allTypes.filter(({ title }) => !title.includes('spin'));

describeLockContract(inRedissonMode(standalone), shared, { withClientTests: false });
describeLockContract(
  inRedissonMode(cluster),
  shared.filter(({ title }) => /^(plain|read)/.test(title)),
  { withClientTests: false },
);
