const { Redis } = require('ioredis');
const baton = require('redis-baton');
const contend = require('./contend.cjs');

contend(baton, Redis).then(console.log);
