// compile.js PROJECT: runs tsc on that project again and again, for up to 15 minutes. SIGINT ends it
// cleanly.
const ts = require("typescript");

function compile() {
	ts.executeCommandLine({ ...ts.sys, exit() {} }, () => {}, ["--project", process.argv[2]]);
	setImmediate(compile);
}

process.on("SIGINT", () => process.exit());
setTimeout(() => process.exit(), 900_000);
compile();
