// Calls probe() from functions of every kind, once they have run often enough to be compiled and
// inlined. Prints the lines that Error.stack had for each call, and goes on for the CPU seconds that
// its argument gives. The name 名前 makes this a script of two-byte characters.
"use strict";
const { getReady, burn } = require("./common.js");

const stacks = [];
let isWarm = false;
let duringProbe = () => {};

function probe() {
  if (!isWarm) return 1;
  Error.prepareStackTrace = (_, sites) => sites.filter((site) => site.getFileName() === __filename);
  stacks.push(new Error().stack.slice(1).map((site) => site.getLineNumber()).reverse());
  duringProbe();
  burn(10);
  return 1;
}
%NeverOptimizeFunction(probe);

function inner(x) {
  x += probe();
  if (x > 0)
    x += probe();
  return x;
}

function middle(x) {
  const y = inner(x);
  return y +
    inner(y);
}

function recursive(n) {
  if (n === 0)
    return probe();
  return 1 + recursive(n - 1);
}

class Cart {
  items = probe();
  constructor() {
    this.total = probe();
  }
  get price() {
    return probe();
  }
  set price(value) {
    this.total = value + probe();
  }
  static build() {
    return new Cart();
  }
  #secret() {
    return probe();
  }
  reveal() {
    return this.#secret();
  }
}

const shop = { orders: {} };
shop.orders.assigned = function () {
  return probe();
};
const arrow = () => probe();
const 名前 = () => probe();
function größe() {
  return probe();
}
function* generate() {
  yield probe();
}

// This has so many variables that its closure shares that V8 keeps their names in a hash table,
// and that its bytecodes need wide operands.
const variables = Array.from({ length: 300 }, (_, i) => `v${i}`);
const crowded = require("vm").runInThisContext(
  `(function crowded(probe) { let ${variables.map((v) => v + " = probe")};
     if (!probe) return () => [${variables}];
     v299();
     return probe(); })`,
  { filename: __filename, lineOffset: 1000 },
);

const cases = [
  function nested() {
    return middle(1);
  },
  function recursion() {
    return recursive(3);
  },
  function members() {
    const cart = Cart.build();
    cart.price =
      cart.price;
    return cart.reveal();
  },
  function names() {
    shop.orders.assigned();
    arrow();
    名前();
    return größe();
  },
  function callback() {
    return [1].map(() =>
      probe());
  },
  function generator() {
    return generate().next();
  },
  function manyLocals() {
    return crowded(probe);
  },
  function abandoned() {
    return middle(2);
  },
];

function main() {
  for (const run of cases) {
    isWarm = false;
    duringProbe = () => {};
    for (let i = 0; i < 20000; i++) run();
    isWarm = true;
    if (run.name === "abandoned") duringProbe = () => %DeoptimizeFunction(run);
    run();
  }
}
%NeverOptimizeFunction(main);

Error.stackTraceLimit = 100;
getReady().then(() => {
  main();
  require("fs").writeSync(1, JSON.stringify(stacks) + "\n");
  while (process.cpuUsage().user < process.argv[2] * 1e6) main();
});
