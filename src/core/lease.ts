import { NotHeldError } from '../errors.js';
import { NativePromise } from '../support/promises.js';
import type { AcquireOptions } from './acquire.js';
import type { LockSpec } from './backend.js';
import type { Grant, LeaseOwner } from './grant.js';

/** One owner's use of a grant. Once the grant has passed to another lease, nothing done through this one reaches it. */
export class Lease {
  constructor(
    private readonly grant: Grant,
    readonly spec: LockSpec,
    readonly options: AcquireOptions,
    readonly owner: LeaseOwner,
  ) {}

  get terms(): Pick<Grant, 'grantedAt' | 'deadline' | 'renewal' | 'token' | 'named'> {
    return this.grant;
  }

  get loss(): Error | undefined {
    return this.grant.lease === this ? this.grant.loss : undefined;
  }

  isValid(time?: number): boolean {
    return this.grant.lease === this && this.grant.isValid(time);
  }

  renewTo(lease: number): void {
    if (this.grant.lease === this) this.grant.renewTo(lease);
  }

  extend(lease: number, change?: 'fence' | 'downgrade'): Promise<void> {
    return this.grant.lease === this ? this.grant.extend(lease, change) : this.notHeld();
  }

  release(time: number, forAll?: boolean): Promise<void> {
    return this.grant.lease === this ? this.grant.release(time, forAll) : this.notHeld();
  }

  private notHeld(): Promise<never> {
    return NativePromise.reject(new NotHeldError(this.spec.name));
  }
}
