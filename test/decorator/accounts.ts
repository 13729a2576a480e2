// Compiled twice: with standard decorators and with legacy ones.
import { type Client, locked } from 'redis-baton';

const own = { client: (accounts: Accounts) => accounts.client };

export class Accounts {
  readonly #bank: string;

  constructor(
    readonly client: Client,
    bank: string,
  ) {
    this.#bank = bank;
  }

  nameOf(id: string): string {
    return `${this.#bank}:${id}`;
  }

  @locked(function (this: Accounts, id: string) {
    return this.nameOf(id);
  }, own)
  async use<Result>(id: string, work: (name: string) => Result): Promise<Result> {
    return work(`${this.#bank}:${id}`);
  }

  @locked(function (this: Accounts, from: string, to: string) {
    return this.client.getMultiLock(this.nameOf(from), this.nameOf(to));
  })
  async transfer(from: string, to: string): Promise<string[]> {
    return [await this.use(from, String), await this.use(to, String)];
  }

  @locked((name: string) => name, { ...own, wait: 0, lease: 200 })
  async briefly(_name: string, work: () => unknown): Promise<void> {
    await work();
  }
}

export function reportsOf(client: Client, name: string) {
  class Reports {
    static readonly title = 'daily';

    @locked(name, { client })
    static async heading(): Promise<[string, boolean]> {
      return [Reports.title, await client.getLock(name).isLocked()];
    }

    @locked(client.getLock(`${name}:outer`))
    @locked(name, { client })
    async build(): Promise<boolean[]> {
      return [client.getLock(`${name}:outer`).isHeld(), client.getLock(name).isHeld()];
    }
  }
  return Reports;
}

export function decorateGetter(client: Client) {
  class Wrong {
    // @ts-expect-error Only methods can be locked.
    @locked('name', { client })
    get total() {
      return 1;
    }
  }
  return Wrong;
}
