import { describeLockContract } from '../support/contract/index.js';
import { memory } from '../support/memory.js';

describeLockContract(memory);
