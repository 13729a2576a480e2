import type { RedisOptions } from 'ioredis';

/** A login. Without a `username`, the target's own is used. */
export interface Credentials {
  username?: string | undefined;
  password: string;
}

export type CredentialsProvider = () => Credentials | PromiseLike<Credentials>;

export interface Address {
  host?: string | undefined;
  port?: number | undefined;
}

/** The ioredis options of one server, with the ways to bring them up to date before each connection. */
export interface Seed extends RedisOptions {
  /** The same server's options as they are now. */
  reread?: (() => Seed | undefined) | undefined;
  credentials?: (() => Partial<Credentials> | PromiseLike<Partial<Credentials>>) | undefined;
  sentinelCredentials?: Seed['credentials'];
  /** The application's own way to find a host. What it leaves out stays as it is. */
  locate?: ((host: string) => Promise<Address>) | undefined;
  /** Set on a node whose address a Cluster has announced: the hosts that the target names. */
  announcedBy?: readonly string[] | undefined;
}
