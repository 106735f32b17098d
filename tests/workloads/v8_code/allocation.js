// Optimized code has two functions inlined, of which only the first allocates.
"use strict";
const { repeat } = require("./common.js");

const kept = new Array(1024).fill(null);

function allocate(i) {
  kept[i & 1023] = { a: i, b: i, c: i, d: i };
}

function compute(x) {
  return (x * 31 + 7) % 65521;
}

function both(i, x) {
  allocate(i);
  return compute(x);
}

function measured() {
  for (let i = 0, x = 0; i < 100000; i++) x = both(i, x);
}
%NeverOptimizeFunction(measured);

measured();
repeat(measured);
