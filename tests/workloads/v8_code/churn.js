// Makes functions with eval() or as scripts, runs them and lets them be collected, in this thread or
// in one worker after another. They differ only in their names, so each tends to get the addresses
// of an earlier one. outerN() calls innerN(), and is called by callerN().
"use strict";
const vm = require("vm");
const { Worker, isMainThread, workerData } = require("worker_threads");
const { getReady, allow, repeat } = require("./common.js");

const EVALUATED = Array.from({ length: 30 }, (_, i) => 1000 + i);
const KEPT = [3000, 3001, 3002];

const MAKERS = {
  eval: (source) => (0, eval)(source),
  script: (source) => vm.runInThisContext(source, { filename: "/srv/made.js" }),
  function: (source) => vm.compileFunction(`return ${source}`, [], { filename: "made" })(),
};
const maker = MAKERS[process.argv[2] ?? "eval"];

function make(n) {
  return maker(`(() => {
    function inner${n}(x) { for (let i = 0; i < 200; i++) x = (x * 31 + i) % 65521; return x; }
    return function outer${n}(x) { return inner${n}(x) + 1; };
  })()`);
}

const callers = [];

// A caller is never collected, so its name is beyond doubt.
function makeCaller(n) {
  const source = `function caller${n}(f) { for (let i = 0; i < 100; i++) f(i); }
    %NeverOptimizeFunction(caller${n}); return caller${n}`;
  return vm.compileFunction(source, [], { filename: "/srv/callers.js" })();
}
for (const n of isMainThread ? [...EVALUATED, ...KEPT] : [workerData]) callers[n] = makeCaller(n);

function churn(n, ms, f = make(n)) {
  for (const goesOn = allow(ms); goesOn(); ) callers[n](f);
  gc();
}

async function main() {
  for (const n of EVALUATED) churn(n, 8);
  // These stay, and are moved and lose their bytecode between their turns.
  const kept = KEPT.map(make);
  for (let i = 0; i < 9; i++) churn(KEPT[i % 3], 8, kept[i % 3]);
  for (let n = 2000; n < 2004; n++)
    await new Promise((resolve) => new Worker(__filename, { workerData: n }).on("exit", resolve));
}

if (!isMainThread) {
  churn(workerData, 20);
} else if (process.argv[2]) {
  let turn = 0;
  repeat(() => churn(EVALUATED[turn++ % EVALUATED.length], 8));
  console.log("ready");
} else {
  getReady().then(main);
}
