"""The files and lines of JavaScript, and of the sources that it was made from."""

import json
import os
import re
import shutil
import tempfile
import time
from pathlib import Path

import pytest

from harness import TESTS
from harness.profctl import run
from harness.results.walkers import walked_slots
from harness.waiting import wait_until
from harness.workloads import Process

SOURCES = TESTS / "workloads/v8_scripts"
LOOP = "for (let i = 0; i < 300000; i++) x = (x * 31 + i) % 65521;"
WHILE_ALIVE = "while (process.cpuUsage().user < 60e6)"
TICKING = """
    setInterval(function tick() { for (const end = Date.now() + 2; Date.now() < end; ); }, 50);
    process.stdin.resume().on("end", process.exit);"""
AS_NOBODY = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"]


@pytest.fixture(scope="module")
def shared_profd(module_daemon, need_node):
    """A Node that stays keeps the unwind table loaded, which takes seconds to make."""
    profd = module_daemon.start()
    keeper = Process(need_node().program, "-e", TICKING)
    try:
        profd.ctl("enable", "keeper", "--pid", keeper.pid)
        walked_slots(profd, "keeper", "tick")
        yield profd
    finally:
        keeper.kill()


@pytest.fixture(scope="module")
def built():
    """A folder that anyone may read, with the sources and what tsc and esbuild make of them."""
    with tempfile.TemporaryDirectory() as name:
        top = Path(name).resolve()
        top.chmod(0o755)
        shutil.copytree(SOURCES, top / "src")
        quick = ["--lib", "es5", "--skipLibCheck", "--target", "es2020", "--module", "commonjs"]
        run("tsc", *quick, "--sourceMap", "--outDir", "tsc", "src/shop.ts", cwd=top)
        bundle = ["esbuild", "src/shop.ts", "--bundle", "--minify", "--charset=utf8"]
        for kind in ["linked", "inline", "external"]:
            run(*bundle, f"--sourcemap={kind}", f"--outfile={kind}/shop.js", cwd=top)
        yield top


def copy_of(built, name):
    return Path(shutil.copytree(built / "tsc", built / re.sub(r"\W", "_", name)))


def line_of(path, mark):
    return next(n for n, line in enumerate(path.read_text().splitlines(), 1) if mark in line)


class Lines:
    """The report on a program's lines, once `is_enough` holds for it."""

    def __init__(self, profd, *command, is_enough=None, before=lambda: None):
        process = Process(*command).go()
        name = f"node-{process.pid}"
        report = ["lines", name, "--slots", "0-", "--js-only", "--limit", "0%"]

        def has_enough():
            self.rows = json.loads(profd.ctl(*report, "--format", "json").stdout)
            return is_enough(self) if is_enough else self.hottest()["self_samples"] > 150

        try:
            before()
            profd.ctl("enable", name, "--pid", process.pid, "--frequency", 999)
            wait_until(lambda: profd.samples(name), "samples")
            wait_until(has_enough, "enough samples")
        finally:
            process.kill()
        profd.ctl("disable", name)
        shown = profd.ctl(*report)
        self.text = " ".join((shown.stdout + shown.stderr).split())

    def hottest(self):
        return max([{"self_samples": 0}, *self.rows], key=lambda row: row["self_samples"])

    def most_of(self, function):
        """The file and line that the function is most often at."""
        rows = [row for row in self.rows if row["function"] == function]
        most = max(rows, key=lambda row: row["total_samples"], default=None)
        return most and (most["file"], most["line"])


def test_every_kind_of_script_has_its_lines(shared_profd, node, tmp_path):
    def script(name, lines_before):
        return f"{lines_before}function {name}(x) {{\n{LOOP}\nreturn x; }}\n"

    scripts = {
        "narrow": "// é\r\n\r\n",
        "wide": "// 😀\u2028\u2029\r\n\r",
        "large": "// a line\n" * 200000,
        "largeWide": "\ufeff" + "// 😀€\n" * 100000,
    }
    for name, before in scripts.items():
        text = script(name, before) + f"module.exports = {name};"
        (tmp_path / f"{name}.js").write_bytes(text.encode())
    (tmp_path / "a module.mjs").write_text(script("esm", "\nexport default "))
    padded = json.dumps(script("inVm", "//\n" * 9000) + "inVm")
    evaluated = json.dumps(script("inEval", "\n\n\n") + "inEval")
    (tmp_path / "main.js").write_text(f"""
        const all = {list(scripts)}.map(name => require(`./${{name}}.js`));
        all.push(require("vm").runInThisContext({padded}, {{filename: "made", lineOffset: 40}}));
        all.push((0, eval)({evaluated}));
        all.push(() => {{ for (let i = 0; i < 3000; i++) require("path").normalize("/a/../b"); }});
        import("./a module.mjs?v=1").then(m => {{
            {WHILE_ALIVE} for (const f of [...all, m.default]) f(1);
        }});""")
    expected = {
        "narrow": (f"{tmp_path}/narrow.js", 4),
        "wide": (f"{tmp_path}/wide.js", 6),
        "large": (f"{tmp_path}/large.js", 200002),
        "largeWide": (f"{tmp_path}/largeWide.js", 100002),
        "esm": (f"{tmp_path}/a module.mjs", 3),
        "inVm": ("made", 9042),
        "inEval": ("[eval]", 5),
    }

    def is_enough(lines):
        busy = {row["function"] for row in lines.rows if row["self_samples"] > 30}
        return {*expected} <= busy and lines.most_of("normalizeString")

    lines = Lines(shared_profd, node.program, tmp_path / "main.js", is_enough=is_enough)
    assert {name: lines.most_of(name) for name in expected} == expected
    own = run(node.program, "-p", "process.binding('natives').path").stdout
    first = own[: own.index("function normalizeString(")].count("\n") + 1
    file, line = lines.most_of("normalizeString")
    assert file == "node:path"
    assert (
        first
        <= line
        <= first + own.split("function normalizeString(")[1].split("\n}")[0].count("\n")
    )


def assert_in_typescript(lines, folder):
    for function, file, mark in [
        ("priceOf", "prices.ts", "// hot"),
        ("checkout", "shop.ts", "// calls"),
    ]:
        assert lines.most_of(function) == (f"{folder}/{file}", line_of(SOURCES / file, mark))


@pytest.mark.parametrize("build", ["tsc", "linked", "inline"])
def test_source_maps_give_the_original_names_and_lines(shared_profd, need_node, built, build):
    lines = Lines(shared_profd, *AS_NOBODY, need_node().program, built / build / "shop.js", 60000)
    assert_in_typescript(lines, built / "src")
    assert "source map" not in lines.text


def test_a_map_is_found_in_a_container_and_without_its_comment(shared_profd, need_node, built):
    folder = copy_of(built, "uncommented")
    for script in folder.glob("*.js"):
        script.write_text(script.read_text().split("//# sourceMappingURL")[0])
    for file in folder.iterdir():
        file.touch()
    (built / "box").mkdir()
    enter = 'mount -t tmpfs box "$0" && cp -r "$1" "$0/out" && exec "$2" "$0/out/shop.js" 60000'
    unshare = ["unshare", "--mount", "sh", "-c", enter, built / "box", folder]
    assert_in_typescript(Lines(shared_profd, *unshare, need_node().program), built / "box/src")


@pytest.mark.parametrize(
    ("fault", "note"),
    [
        ("private", "may not read the map"),
        ("redeployed", "does not match the running code"),
        pytest.param("newer", "does not match the running code", marks=pytest.mark.matrix),
        pytest.param("of another", "does not match the running code", marks=pytest.mark.matrix),
        pytest.param("cut", "the map is damaged", marks=pytest.mark.matrix),
    ],
)
def test_a_map_that_cannot_be_trusted_is_ignored(shared_profd, need_node, built, fault, note):
    folder = copy_of(built, fault)
    script, its_map = folder / "prices.js", folder / "prices.js.map"
    hot = line_of(script, "65521")
    if fault == "private":
        its_map.chmod(0o600)
    elif fault == "of another":
        shutil.copy2(built / "linked/shop.js.map", its_map)
    elif fault == "cut":
        its_map.write_bytes(its_map.read_bytes()[:-20])
    elif fault == "newer":
        os.utime(its_map, (time.time() + 3600,) * 2)
    loaded = folder / "loaded"
    folder.chmod(0o777)

    def deploy():
        wait_until(loaded.exists, "the script to be loaded")
        if fault == "redeployed":
            script.write_text(script.read_text().replace("65521", "65519"))

    main = f"require('{script}'); fs.writeFileSync('{loaded}', ''); require('{folder}/shop.js')"
    command = [*AS_NOBODY, need_node().program, "-e", main, "shop", 60000]
    lines = Lines(shared_profd, *command, before=deploy)
    assert lines.most_of("priceOf") == (str(script), hot)
    assert lines.most_of("checkout")[0] == f"{built}/src/shop.ts"
    assert note in lines.text


def test_a_process_that_has_gone_has_the_lines_of_its_files(shared_profd, need_node, built):
    """The script is too large for BPF to send, and runs only while the daemon is stopped."""
    folder = copy_of(built, "gone")
    script = folder / "prices.js"
    script.write_text(script.read_text().replace("//# source", "// filler\n" * 2000 + "//# source"))
    os.utime(folder / "prices.js.map")
    last = f"""process.stdin.on("end", () => {{
        const {{ priceOf }} = require("{script}"), end = process.cpuUsage().user + 200e3;
        while (process.cpuUsage().user < end) priceOf(300000);
    }});"""
    process = Process(need_node().program, "-e", last + TICKING)
    try:
        shared_profd.ctl("enable", "gone", "--pid", process.pid, "--frequency", 999)
        walked_slots(shared_profd, "gone", "tick")
        with shared_profd.frozen():
            process.go().wait()
    finally:
        process.kill()
    shared_profd.wait_for_frame("gone", "priceOf")
    report = shared_profd.ctl("lines", "gone", "--slots", "0-", "--js-only", "--format", "json")
    rows = [row for row in json.loads(report.stdout) if row["function"] == "priceOf"]
    assert {row["file"] for row in rows} == {f"{built}/src/prices.ts"}
    assert line_of(SOURCES / "prices.ts", "// hot") in {row["line"] for row in rows}


def test_no_line_is_wrong_while_the_collector_moves_scripts(shared_profd, node):
    main = f"""for (let n = 1; process.cpuUsage().user < 60e6; n++) {{
        const lines = 1000 + n % 997, code = "// filler\\n".repeat(lines - 1) +
            `(function at${{lines}}(x) {{ {LOOP} return x; }})`;
        vm.runInThisContext(code + "//" + n, "made")(1);
        if (n % 4 == 0) gc();
    }}"""

    def made(lines):
        return [row for row in lines.rows if row["file"] == "made" and row["self_samples"]]

    command = [node.program, "--expose-gc", "--stress-compaction", "-e", main]
    lines = Lines(
        shared_profd,
        *command,
        is_enough=lambda seen: sum(bool(row["line"]) for row in made(seen)) > 30,
    )
    named = [row for row in made(lines) if row["line"] and row["function"].startswith("at")]
    assert named and all(row["function"] == f"at{row['line']}" for row in named)


@pytest.mark.matrix
def test_lines_beyond_the_budget_are_noted(daemon, need_node, tmp_path):
    script = tmp_path / "long.js"
    script.write_text("\n" * 3000000 + f"function spin(x) {{ {LOOP} }} {WHILE_ALIVE} spin(1);")
    profd = daemon.start(memory_limit="128MiB")
    lines = Lines(profd, need_node().program, script, is_enough=lambda lines: lines.most_of("spin"))
    assert lines.most_of("spin") in [(str(script), 0), (str(script), None)]
    assert "need more memory than memory_limit" in lines.text
