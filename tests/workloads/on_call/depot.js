// A service with what someone on call looks for: anonymous functions, garbage, work in zlib and an
// event loop that rests. It runs until its input ends, or for a minute of CPU time.
'use strict';
const zlib = require('zlib');

const stock = new Array(100000);
const page = Buffer.from(Array.from({ length: 20000 }, (_, i) => (i * i) % 251));
let next = 0;

const handlers = [];
handlers.push((seed) => {
  for (let i = 0; i < 400000; i++) seed = (seed * 31 + i) | 0;
  return seed;
});
handlers.push((seed) => {
  for (let i = 0; i < 400000; i++) seed = (seed * 37 + i) | 0;
  return seed;
});

function restock() {
  for (let i = 0; i < 8000; i++) stock[next++ % stock.length] = { i, parts: [i, next] };
}

function pack() {
  for (let i = 0; i < 4; i++) zlib.deflateSync(page);
}

// Keeps the compiler busy for as long as the program runs.
function loadRules() {
  for (let i = 0; i < 4; i++) new Function(`return ${next} + ${i}`);
}

function serve() {
  for (const handler of handlers) next += handler(next) & 1;
  restock();
  pack();
  loadRules();
  if (process.cpuUsage().user > 60e6) process.exit();
  setTimeout(serve, 1);
}

require('fs').stat('/', serve);
process.stdin.on('end', () => process.exit()).resume();
console.log('ready');
