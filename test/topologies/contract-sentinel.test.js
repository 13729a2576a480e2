import { describeLockContract } from '../support/contract/index.js';
import { sentinel } from '../support/deployments.js';

describeLockContract(sentinel);
