// Makes functions with eval(), runs them and lets them be collected, in this thread or in one worker
// after another. They differ only in their names, so each tends to get the addresses of an earlier
// one. outerN() calls innerN(), and is called by evenRound() or oddRound() as N is even or odd.
"use strict";
const { Worker, isMainThread, workerData } = require("worker_threads");
const { getReady, cpuMs } = require("./common.js");

function make(n) {
  return (0, eval)(`(() => {
    function inner${n}(x) { for (let i = 0; i < 200; i++) x = (x * 31 + i) % 65521; return x; }
    return function outer${n}(x) { return inner${n}(x) + 1; };
  })()`);
}

function evenRound(f) {
  for (let i = 0; i < 100; i++) f(i);
}

function oddRound(f) {
  for (let i = 0; i < 100; i++) f(i);
}
%NeverOptimizeFunction(evenRound);
%NeverOptimizeFunction(oddRound);

function churn(n, ms, f = make(n)) {
  for (const end = cpuMs() + ms; cpuMs() < end; ) (n % 2 ? oddRound : evenRound)(f);
  gc();
}

async function main() {
  for (let n = 1000; n < 1030; n++) churn(n, 8);
  // These stay, and are moved and lose their bytecode between their turns.
  const kept = [3000, 3001, 3002].map(make);
  for (let i = 0; i < 9; i++) churn(3000 + (i % 3), 8, kept[i % 3]);
  for (let n = 2000; n < 2004; n++)
    await new Promise((resolve) => new Worker(__filename, { workerData: n }).on("exit", resolve));
}

if (isMainThread) getReady().then(main);
else churn(workerData, 20);
