const { Redis } = require('ioredis');
const baton = require('redis-baton');
const contend = require('./contend.cjs');

test('Jest loads the CommonJS build, and it works', async () => {
  expect(require.resolve('redis-baton')).toMatch(/dist\/cjs\/index\.js$/);
  expect(await contend(baton, Redis)).toBe('took turns');
});
