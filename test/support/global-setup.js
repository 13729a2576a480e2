import { serverBinary } from './server-binary.js';

/** Finds or fetches the server once, before any test's timeout is running; the workers inherit the answer. */
export async function setup() {
  process.env.BATON_TEST_SERVER = await serverBinary();
}
