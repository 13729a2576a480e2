import { describeLockContract } from './support/contract/index.js';
import { standalone } from './support/deployments.js';

describeLockContract(standalone);
