import { describeLockContract } from '../support/contract/index.js';
import { cluster } from '../support/deployments.js';

describeLockContract(cluster);
