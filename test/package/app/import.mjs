import { Redis } from 'ioredis';
import * as baton from 'redis-baton';
import contend from './contend.cjs';

contend(baton, Redis).then(console.log);
