import { describeLockContract } from '../support/contract/index.js';
import { sentinel } from '../support/deployments.js';
import { queuedTypes } from '../support/lock-types.js';

// The other types reach the primary in the same way, and meet Sentinel in the failover tests.
describeLockContract(sentinel, queuedTypes, { withClientTests: false });
