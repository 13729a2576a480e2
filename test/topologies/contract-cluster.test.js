import { describeLockContract } from '../support/contract/index.js';
import { cluster } from '../support/deployments.js';
import { allTypes } from '../support/lock-types.js';

describeLockContract(cluster, allTypes, { withClientTests: false });
