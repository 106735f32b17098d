// What the programs in this folder share.
"use strict";
const fs = require("fs");

// profd names a function from eval() only once BPF walks the process's stacks.
const walkedByBpf = (0, eval)("(function walkedByBpf(work) { work(2); })");

// Uses the CPU in that function until the standard input has been closed.
function getReady() {
  let isWaiting = true;
  process.stdin.on("end", () => (isWaiting = false)).resume();
  return new Promise((resolve) => {
    (function waitForGo() {
      walkedByBpf(burn);
      setTimeout(isWaiting ? waitForGo : resolve, 10);
    })();
  });
}

// The kernel brings this thread's figure up to date only at each tick, unless it is asked for the
// process's.
function cpuMs() {
  process.cpuUsage();
  return parseInt(fs.readFileSync("/proc/thread-self/schedstat", "latin1")) / 1e6;
}

// Returns a function that tells whether so much CPU time is left. A jump counts for little, since a
// hypervisor may have taken that time, and no samples with it.
function allow(ms) {
  let last = cpuMs();
  return () => {
    const now = cpuMs();
    ms -= Math.min(now - last, 1);
    last = now;
    return ms > 0;
  };
}

function burn(ms) {
  let x = 0;
  for (const goesOn = allow(ms); goesOn(); ) for (let i = 0; i < 50000; i++) x ^= i;
  return x;
}

// Calls the function over and over until the standard input has been closed.
function repeat(work) {
  process.stdin.on("end", () => process.exit()).resume();
  (function again() {
    work();
    setImmediate(again);
  })();
}

module.exports = { getReady, allow, burn, repeat };
