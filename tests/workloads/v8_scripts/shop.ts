// The compiler drops the types and comments, so that every line of its output is another one.
import { priceOf } from "./prices";

declare const process: { cpuUsage(): { user: number }; argv: string[] };

interface Cart {
  items: number;
}

function checkout(cart: Cart): number {
  let total = 0;
  while (process.cpuUsage().user < 1000 * Number(process.argv[2]))
    total += priceOf(cart.items); // calls
  return total;
}

checkout({ items: 300000 });
