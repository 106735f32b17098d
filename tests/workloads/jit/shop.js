// Allocates, sorts, parses, matches, throws and awaits, so that V8's interpreter, its compilers,
// its builtins and its collector all run. Its argument is the CPU seconds to use.
'use strict';
const fs = require('fs');

function price(seed) {
  for (let i = 0; i < 100000; i++) seed = (seed * 31 + i) | 0;
  return seed;
}

function takeStock(seed) {
  const items = Array.from({ length: 200 }, (_, i) => ({ name: `item${(i * seed) % 211}`, i }));
  const copy = JSON.parse(JSON.stringify(items)).sort((a, b) => (a.name < b.name ? -1 : 1));
  try {
    throw new Error(copy[0].name);
  } catch {
    return copy.filter((item) => /m(\d)+7$/.test(item.name)).length;
  }
}

async function serve() {
  fs.readFileSync(0);
  const start = process.cpuUsage();
  for (let seed = 1; process.cpuUsage(start).user < process.argv[2] * 1e6; seed++) {
    price(seed);
    takeStock(seed);
    await new Promise(setImmediate);
  }
}

serve();
