// Has one worker block in Atomics.wait for good and another for 2 ms at a time, while the main
// thread rests in its event loop. It prints a line when they have begun, and ends with its input.
const { Worker, isMainThread, parentPort, workerData } = require("worker_threads");

const cell = new Int32Array(new SharedArrayBuffer(4));

function blocks() {
  Atomics.wait(cell, 0, 0);
}

function naps() {
  Atomics.wait(cell, 0, 0, 2);
}

function work(wait) {
  parentPort.postMessage("");
  for (;;) wait();
}

if (isMainThread) {
  let nStarted = 0;
  for (const role of ["blocks", "naps"])
    new Worker(__filename, { workerData: role }).on("message", () => {
      if (++nStarted === 2) console.log("ready");
    });
  process.stdin.on("end", () => process.exit(0)).resume();
} else {
  work(workerData === "blocks" ? blocks : naps);
}
