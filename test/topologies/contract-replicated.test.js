import { describeLockContract } from '../support/contract/index.js';
import { replicated } from '../support/deployments.js';

describeLockContract(replicated);
