// Runs the same loop in three functions, which split() calls for 1, 2 and 5 eighths of the turns.
// Optimized code has them inlined.
"use strict";
const { repeat } = require("./common.js");

function small(n, x) {
  for (let i = 0; i < n; i++) x = (x * 31 + i) % 65521; // loop
  return x;
}

function medium(n, x) {
  for (let i = 0; i < n; i++) x = (x * 31 + i) % 65521; // loop
  return x;
}

function large(n, x) {
  for (let i = 0; i < n; i++) x = (x * 31 + i) % 65521; // loop
  return x;
}

function split(n, x) {
  x = small(n, x);
  x = medium(2 * n, x);
  x = large(5 * n, x);
  return x;
}

function measured() {
  for (let i = 0; i < 100; i++) split(1000 + Math.floor(Math.random() * 1000), i);
}
%NeverOptimizeFunction(measured);

function warmUp() {
  for (let i = 0; i < 20000; i++) split(2, i);
}
%NeverOptimizeFunction(warmUp);

warmUp();
repeat(measured);
