// Computes in main, serve and hot for the given seconds of CPU time. With a second argument it
// prints a line once it is warm, so that it can be enabled while it runs.
let sink = 1;

function hot(x) {
  for (let i = 0; i < 20000; i++) x = (Math.imul(x, 1103515245) + (x >>> 9) + i) | 0;
  return x;
}

function serve() {
  for (let i = 0; i < 50; i++) sink = hot(sink);
}

function main() {
  const end = process.cpuUsage().user + Number(process.argv[2]) * 1e6;
  for (let turn = 0; process.cpuUsage().user < end; turn++) {
    serve();
    if (turn === 20 && process.argv[3]) require("fs").writeSync(1, "ready\n");
  }
}

main();
