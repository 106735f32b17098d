// Calls link01 to link20 in a chain, each in another manner, so that every true stack has a run of
// them from the first. It ends when its input is closed, or after a minute of CPU time.
// Arguments: "deopt" keeps throwing optimized code away, "gc" keeps moving code and functions,
// "worker" runs the chain in two other threads, and a path is an addon through which link11 calls.
'use strict';
const { Worker, isMainThread } = require('worker_threads');
const modes = process.argv.slice(2);

// (module (import "m" "f" (func (param i32) (result i32)))
//   (func (export "run") (param i32) (result i32) (i32.add (call 0 (local.get 0)) (i32.const 1))))
const wasm = new WebAssembly.Instance(
  new WebAssembly.Module(Buffer.from(
    '0061736d0100000001060160017f017f020701016d01660000030201000707010372756e0001' +
    '0a0b0109002000100041016a0b', 'hex')),
  { m: { f: link16 } }).exports;
const kept = new Array(64).fill(null);
const one = [1], two = [2, 1];
const holder = Object.defineProperty({}, 'value', { get: link05 });
const bound = link06.bind(null, 1, 2);
const proxy = new Proxy({}, { get: link12 });
const convertible = { toJSON: link14 };
const addon = { exports: Function.prototype.call.bind(Function.prototype.call) };
if (modes[0]?.startsWith('/')) process.dlopen(addon, modes[0]);
let turn = 0;

function link01(n) { return link02(n, 1, 2, 3, 4) + 1; }
function link02(n) { return link03() + n; }
function link03(a, b, c) { return new link04(a).x + 1; }
function link04(a) { this.x = holder.value; }
function link05() { return bound(3) + 1; }
function link06(a, b, c) { return link07.apply(null, two) + c; }
function link07(...all) { return link08(...all) + 1; }
function link08(a, b) { return one.map(link09)[0] + b; }
function link09(a) { return link10(a).next().value + 1; }
function* link10(a) { yield link11(a) + 1; }
function link11(a) { return (a && turn % 2 ? proxy.anything : addon.exports(link12)) + a; }
function link12() { return 'abbbc'.replace(/b+(c|d)/, link13).length; }
function link13() { return turn % 8 ? 'x' : JSON.stringify(convertible); }
function link14() { return two.slice().sort(link15)[0]; }
function link15(a, b) { return wasm.run(a) - b; }
function link16(a) {
  try {
    return link17(a) + 1;
  } catch (error) {
    return error;
  }
}
function link17(a) { return Reflect.construct(link18, one).x + a; }
function link18(a) { this.x = link19(a); }
function link19(a) {
  if (turn % 256 === 8) throw a;
  return link20(a) + 1;
}
function link20(a) {
  let sum = 0;
  for (let i = 0; i < 200; i++) sum = (sum + i * a) | 0;
  kept[turn >> 3 & 63] = { sum };
  if (turn % 8192 === 0) disturb();
  return sum;
}

const links = [link01, link02, link03, link08, link13, link16, link19, link20];
const deoptimize = modes.includes('deopt') && new Function('f', '%DeoptimizeFunction(f)');
function disturb() {
  if (deoptimize) for (const link of links) deoptimize(link);
  if (!modes.includes('gc')) return;
  // Dead code between the living gives the collector something to compact.
  for (let i = 0; i < 20; i++) new Function('a', `return a + ${turn + i}`)(1);
  gc();
}

function drive() {
  for (let i = 0; i < 5000; i++, turn++) link01(i);
  if (process.cpuUsage().user < 60e6) setImmediate(launch);
}

// A function from eval() has its name only in stacks that BPF has walked.
const launch = eval('(function launch() { drive(); })');

if (isMainThread) process.stdin.on('end', () => process.exit()).resume();
if (isMainThread && modes.includes('worker')) for (let i = 0; i < 2; i++) new Worker(__filename);
else drive();
