import { describeLockContract } from '../support/contract/index.js';
import { replicated } from '../support/deployments.js';
import { queuedTypes, spinLock } from '../support/lock-types.js';

// The other types are confirmed as the plain lock is.
describeLockContract(replicated, [...queuedTypes, spinLock], { withClientTests: false });
