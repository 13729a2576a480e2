/** What bears on locks about one primary. All but the first two are missing if the user may not run `INFO`. */
export interface ServerInfo {
  /** "host:port" */
  address: string;
  /** How many replicas confirm each of this client's grants there. */
  confirmations: number;
  /** `redis` or `valkey`. */
  product?: string;
  /** The product's version. */
  version?: string;
  /** How many replicas are connected. */
  replicas?: number;
  /** Its `maxmemory` in bytes; 0 for no limit. */
  maxMemory?: number;
  /** Its `maxmemory-policy`. */
  evictionPolicy?: string;
  /** Whether it keeps an append-only file. */
  appendOnly?: boolean;
}
