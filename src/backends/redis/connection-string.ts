// The form that Azure's portal shows, which is StackExchange.Redis's: host:6380,password=KEY,ssl=True

/** The query parameter for each setting that bears on where and how to connect. */
const PARAMETERS = new Map([
  ['password', 'password'],
  ['user', 'username'],
  ['ssl', 'tls'],
  ['sslhost', 'servername'],
  ['defaultdatabase', 'db'],
]);

export function isConnectionString(text: string): boolean {
  return /(?:^|,)\s*(?:password|ssl|abortConnect|serviceName)\s*=/i.test(text);
}

/** The URL that means the same. */
export function toUrl(text: string): string {
  const [, secure, list = ''] = /^(?:redis(s)?:\/\/)?(.*)$/is.exec(text) ?? [];
  const parts = list.split(',').filter((part) => part.trim());
  const hosts = parts
    .splice(
      0,
      parts.findIndex((part) => part.includes('=')),
    )
    .map((host) => host.trim());
  // What follows a password and is not a setting may be the rest of that password, and must not be looked up.
  if (hosts.length === 0 || !parts.every((part) => part.includes('=')) || /[/?#@]/.test(hosts.join())) {
    throw new TypeError('The target must be host:port followed by settings, such as password=KEY,ssl=True, or a URL.');
  }
  const settings = new Map(
    parts.map((part) => [part.split('=', 1).join().trim().toLowerCase(), part.slice(part.indexOf('=') + 1).trim()]),
  );
  const query = [...PARAMETERS]
    .filter(([name]) => settings.get(name))
    .map(([name, parameter]) => `${parameter}=${encodeURIComponent(settings.get(name) as string)}`)
    .join('&');
  const scheme = secure || /^true$/i.test(settings.get('ssl') ?? '') ? 'rediss' : 'redis';
  const service = settings.get('servicename');
  if (service) return `${scheme}+sentinel://${hosts.join()}/${encodeURIComponent(service)}?${query}`;
  const withPort = (host: string): string => (scheme === 'rediss' && !/:\d+$/.test(host) ? `${host}:6380` : host);
  return `${scheme}://${hosts.map(withPort).join()}?${query}`;
}
