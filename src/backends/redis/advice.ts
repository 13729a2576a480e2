const ADVICE: readonly (readonly [RegExp, string])[] = [
  [/credentials provider threw/, 'Catch and log the error in the provider: its message may hold a secret.'],
  [/credentials provider/, 'Check the provider. It is asked again at each attempt to connect.'],
  [/max number of clients/, 'Raise maxclients, or close idle connections. Baton needs two to each primary.'],
  [/sentinels.*(?:WRONGPASS|NOAUTH)/, 'Check sentinelUsername and sentinelPassword.'],
  [/on a Sentinel itself/, 'Use redis+sentinel://host:26379/mymaster.'],
  [/No such master/, 'Check the name under which the Sentinels know the primary.'],
  [/is a replica/, 'Name the primary, or its Sentinels.'],
  [/not a Cluster/, 'Name one server, or use a RedLock for independent ones.'],
  [/WRONGPASS|NOAUTH|invalid password/, 'Check the user name and password.'],
  [/NOPERM|can't run this command|can't access|ACL failure/, 'Grant this user what the deployment guide lists.'],
  [/^(?:MOVED|ASK) /, 'This is a Cluster, so the user needs CLUSTER SLOTS.'],
  [
    /does not match certificate/,
    'Give a name that the certificate bears, as ?servername= in the URL or tls.servername.',
  ],
  [
    /alert (?:certificate required|bad certificate|unknown ca)/,
    'Give a client certificate that the server trusts, as ?certFile= and keyFile= in the URL or tls.cert and tls.key.',
  ],
  [/certificate (?:has expired|is not yet valid)/, "Renew the server's certificate, or check this host's clock."],
  [
    /certificate/,
    'Give its CA as ?caFile= in the URL or tls.ca, or accept any certificate with ?rejectUnauthorized=false.',
  ],
  [/wrong version number|packet length too long/, 'This port does not speak TLS. Use redis://, or the TLS port.'],
  [/without a Redis reply/, 'If this port expects TLS, use rediss://. Otherwise check that Redis is up behind it.'],
  [
    /^No reply|was silent/,
    'Check that it is up and reachable. If it has never answered, check redis:// against rediss:// too.',
  ],
  [
    /while starting TLS/,
    'Check that this port speaks TLS, and whether it wants a client certificate (certFile, keyFile) or is at maxclients.',
  ],
  [
    /that the Cluster announces/,
    'Check that it is up. Behind a port mapping or NAT, pass a natMap, or set cluster-announce-ip and cluster-announce-port.',
  ],
  [/different slots/, 'On Cluster, as in Redisson, braces in a name must form a hash tag, such as {orders}.'],
  [/OOM/, 'Free some memory on the server or raise maxmemory.'],
  [/DB index|SELECT is not allowed/, 'Check the database number.'],
];

/** What to do about `cause`, if its message tells. */
export function adviceFor(cause: Error): string | undefined {
  return ADVICE.find(([pattern]) => pattern.test(cause.message))?.[1];
}
