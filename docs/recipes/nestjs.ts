// A NestJS module that provides one Baton client, and a decorator that locks methods with it.
import { ConfigurableModuleBuilder, Global, Inject, Module, type OnApplicationShutdown } from '@nestjs/common';
import { Client, type ClientOptions, type Lock, type LockedOptions, locked, type Target } from 'redis-baton';

export interface BatonOptions extends ClientOptions {
  target?: Target;
}

const { ConfigurableModuleClass, MODULE_OPTIONS_TOKEN } = new ConfigurableModuleBuilder<BatonOptions>()
  .setClassMethodName('forRoot')
  .build();

/** Import `forRoot(options)` or `forRootAsync({ inject, useFactory })` once, then inject `Client` anywhere. */
@Global()
@Module({
  providers: [
    {
      provide: Client,
      inject: [MODULE_OPTIONS_TOKEN],
      useFactory: ({ target, ...options }: BatonOptions) => new Client(target, options),
    },
  ],
  exports: [Client],
})
export class BatonModule extends ConfigurableModuleClass implements OnApplicationShutdown {
  @Inject(Client) private readonly client!: Client;

  /** The last hook: requests have been answered by now, and other providers' earlier hooks could still lock. */
  onApplicationShutdown(): Promise<void> {
    return this.client.close();
  }
}

const CLIENT = Symbol('Baton client');

/** `@locked` for a method of a provider or controller, with the module's client. */
export function Locked<This, Args extends unknown[]>(
  lock: string | ((this: This, ...args: Args) => string | Lock),
  options?: Omit<LockedOptions<This>, 'client'>,
) {
  const decorate = locked(lock, { ...options, client: (instance) => (instance as { [CLIENT]: Client })[CLIENT] });
  return <Method extends (...args: never[]) => Promise<unknown>>(
    prototype: object,
    key: string | symbol,
    descriptor: TypedPropertyDescriptor<Method>,
  ): TypedPropertyDescriptor<Method> => {
    Inject(Client)(prototype, CLIENT);
    return decorate(prototype, key, descriptor);
  };
}
