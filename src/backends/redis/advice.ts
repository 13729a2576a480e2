const ADVICE: readonly (readonly [RegExp, string])[] = [
  [/sentinels.*(?:WRONGPASS|NOAUTH)/, 'Check sentinelUsername and sentinelPassword.'],
  [/unknown command .(?:script|time)/, 'If this is a Sentinel, use redis+sentinel://host:26379/mymaster.'],
  [/not a Cluster/, 'Name one server, or use a RedLock for independent ones.'],
  [/WRONGPASS|NOAUTH|invalid password/, 'Check the user name and password.'],
  [/NOPERM|can't run this command|can't access|ACL failure/, 'Grant this user what the deployment guide lists.'],
  [/^(?:MOVED|ASK) /, 'This is a Cluster, so the user needs CLUSTER SLOTS.'],
  [/certificate/, 'Pass the right CA as tls.ca in the ioredis options.'],
  [/different slots/, 'On Cluster, as in Redisson, braces in a name must form a hash tag, such as {orders}.'],
  [/OOM/, 'Free some memory on the server or raise maxmemory.'],
  [/DB index|SELECT is not allowed/, 'Check the database number.'],
];

/** What to do about `cause`, if its message tells. */
export function adviceFor(cause: Error): string | undefined {
  return ADVICE.find(([pattern]) => pattern.test(cause.message))?.[1];
}
