// Gives each of four kinds of work the same CPU time on the main thread, for up to 15 minutes.
// SIGINT ends it cleanly.
const fs = require("fs");

const steps = [(n) => n + 1, (n) => n ^ 5, (n) => n >> 1, (n) => n - 7, (n) => n | 2];
const kept = new Array(50_000);
const text = JSON.stringify(Array.from({ length: 2000 }, (_, i) => i));
let sum = 0;

function inlined(n) {
	for (let i = 0; i < 1000; i++) n = (n * 31 + i) & 0xffff;
	return n;
}

function loop() {
	for (let i = 0; i < 1000; i++) sum = inlined(sum);
}

function smallCalls() {
	for (let i = 0; i < 200_000; i++) sum = steps[i % 5](sum) & 0xffff;
}

function builtins() {
	for (let i = 0; i < 50; i++) sum += JSON.parse(text).indexOf(i);
}

function garbage() {
	for (let i = 0; i < kept.length; i++) kept[i] = { i, list: [i] };
}

// The kernel brings this figure up to date when it is asked for the process's CPU time.
const schedstat = fs.openSync("/proc/thread-self/schedstat");
const buffer = Buffer.alloc(64);
function threadCpuNs() {
	process.cpuUsage();
	return parseInt(buffer.latin1Slice(0, fs.readSync(schedstat, buffer, 0, 64, 0)));
}

const kinds = [loop, smallCalls, builtins, garbage];
const used = kinds.map(() => 0);
function turn() {
	const least = used.indexOf(Math.min(...used));
	const before = threadCpuNs();
	kinds[least]();
	used[least] += threadCpuNs() - before;
	setImmediate(turn);
}

process.on("SIGINT", () => process.exit());
setTimeout(() => process.exit(), 900_000);
turn();
