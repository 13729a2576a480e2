const ACCOUNTS = 8;

/** Every key that the example writes, so that it can delete exactly those afterwards. */
export function keysUnder(prefix) {
  return {
    counter: `${prefix}counter`,
    served: `${prefix}served`,
    price: `${prefix}price`,
    advertisedPrice: `${prefix}advertised-price`,
    readers: `${prefix}readers`,
    accounts: Array.from({ length: ACCOUNTS }, (_, index) => `${prefix}account:${index}`),
  };
}
