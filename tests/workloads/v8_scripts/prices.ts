// What shop.ts spends its time in. The sign € makes the text a two-byte string.
type Cents = number;

export function priceOf(items: number): Cents {
  let sum = "€".length;

  for (let i = 0; i < items; i++) sum = (sum * 31 + i) % 65521; // hot
  return sum;
}
