/** What bears on locks about one primary. What the server will not tell this user is missing. */
export interface ServerInfo {
  /** "host:port" */
  address: string;
  /** How many replicas confirm each of this client's grants there. */
  confirmations: number;
  /** Whether `WAIT` works there. Without it no replica can confirm a grant. */
  canConfirm?: boolean;
  /** `redis` or `valkey`. */
  product?: string;
  /** The product's version. */
  version?: string;
  /** How many replicas are connected. */
  replicas?: number;
  /** Under Sentinel or Cluster: whether a majority is in touch, and takes it for the primary. */
  hasQuorum?: boolean;
  /** Its `maxmemory` in bytes; 0 for no limit. */
  maxMemory?: number;
  /** Its `maxmemory-policy`. */
  evictionPolicy?: string;
  /** Whether it keeps an append-only file. */
  appendOnly?: boolean;
  /** Its `appendfsync`, if it keeps such a file. */
  appendFsync?: string;
}
