// A NestJS application on the recipe, written as a user would.
import { Controller, Header, HttpCode, Injectable, Module, Param, ParseIntPipe, Post } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import { Client } from 'redis-baton';
import { BatonModule, Locked } from '../../docs/recipes/nestjs.js';

@Injectable()
export class Orders {
  work = async (): Promise<void> => {};

  constructor(readonly client: Client) {}

  @Locked((id: number) => `order:${id}`)
  async ship(id: number) {
    await this.work();
    return { id, holds: this.client.getLock(`order:${id}`).getHoldCount() };
  }

  @Locked('farewell')
  async onModuleDestroy() {}
}

@Injectable()
export class Checkout {
  constructor(private readonly orders: Orders) {}

  @Locked((id: number) => `order:${id}`)
  async shipParcels(id: number) {
    return Promise.all([this.orders.ship(id), this.orders.ship(id), this.orders.ship(id)]);
  }

  @Locked((id: number) => `order:${id}`)
  async shipLater(id: number) {
    const shipped = this.orders.ship(id);
    await this.orders.work();
    return { shipped };
  }

  @Locked((id: number) => `invoice:${id}`)
  async bill(id: number) {
    return this.shipParcels(id);
  }
}

@Controller('orders')
class OrdersController {
  constructor(
    private readonly orders: Orders,
    private readonly checkout: Checkout,
  ) {}

  @Post(':id/checkout')
  @Locked((id: number) => `order:${id}`)
  checkOut(@Param('id', ParseIntPipe) id: number) {
    return this.checkout.bill(id);
  }

  @Locked((id: number) => `order:${id}`)
  @Post(':id/above')
  @HttpCode(202)
  @Header('x-shop', 'kept')
  async above(@Param('id', ParseIntPipe) id: number) {
    return await this.orders.ship(id);
  }

  @Post(':id/below')
  @HttpCode(202)
  @Header('x-shop', 'kept')
  @Locked((id: number) => `order:${id}`)
  async below(@Param('id', ParseIntPipe) id: number) {
    return await this.orders.ship(id);
  }

  @Header('x-shop', 'kept')
  @HttpCode(202)
  @Locked((id: number) => `order:${id}`)
  @Header('x-other', 'kept')
  @Post(':id/between')
  async between(@Param('id', ParseIntPipe) id: number) {
    return await this.orders.ship(id);
  }
}

@Module({ controllers: [OrdersController], providers: [Orders, Checkout] })
class OrdersModule {}

export async function openShop(target: string, label: string) {
  @Module({ imports: [BatonModule.forRootAsync({ useFactory: async () => ({ target, label }) }), OrdersModule] })
  class ShopModule {}

  const app = await NestFactory.create(ShopModule, { logger: false, abortOnError: false });
  await app.listen(0, '127.0.0.1');
  return { app, url: await app.getUrl(), orders: app.get(Orders), checkout: app.get(Checkout) };
}
