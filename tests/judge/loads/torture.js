// Small functions, in which prologues, epilogues and builtins are much of the time, with exceptions,
// deoptimisation, callbacks from C++, and code that is thrown away.
const vm = require("vm");

let sink = 0;

class Square {
	area(scale) {
		return scale * scale;
	}
	get edges() {
		return 4;
	}
}

const shapes = [new Square()];
for (let i = 0; i < 6; i++) {
	const area = function area(scale, unused, alsoUnused) {
		return scale % 7 ? Math.pow(scale, 1.1) : descend(i + 3);
	};
	shapes.push({ [`field${i}`]: i, edges: i, area });
}

function descend(depth) {
	if (!depth) return 1;
	return 1 + climb(depth - 1, depth, "too", "many", "arguments");
}

function climb(depth) {
	return descend(depth) + arguments.length;
}

function dispatch() {
	for (let i = 0; i < 10000; i++) {
		const shape = shapes[i % shapes.length];
		sink += shape.area(i);
		sink += shape.edges;
	}
}

function fall(depth) {
	if (!depth) throw new Error("fell");
	return fall(depth - 1) + 1;
}

function exceptions() {
	for (let i = 0; i < 15; i++) {
		try {
			fall(i);
		} catch (error) {
			sink += error.message.length;
		}
	}
}

function* numbers(n) {
	for (let i = 0; i < n; i++) yield (i * 7919) % 1000;
}

function builtins() {
	const sorted = [...numbers(600)].sort((a, b) => a - b);
	const text = JSON.stringify(sorted, (key, value) => value);
	sink += text.replace(/(\d)\1/g, (pair) => pair[0]).length;
	sink += sorted.map(descend.bind(null, 2)).length;
}

function plugin(round) {
	const source = `(function fib${round}(n) {
		return n < 2 ? n : fib${round}(n - 1) +
			fib${round}(n - 2);
	})`;
	const fib = vm.runInThisContext(source, { filename: `plugin${round}.js` });
	sink += fib(22);
	sink += fib(8.5);
}

async function main() {
	for (let round = 1, end = Date.now() + 900_000; Date.now() < end; round++) {
		dispatch();
		exceptions();
		builtins();
		if (round % 3 == 0) plugin(round);
		await null;
	}
}

main();
