"""Every export of a made-up history, read by its own program, gives exactly what was put in."""

import json
import pstats
from collections import Counter

import pytest

from harness.history import SECOND, History
from harness.outside import readers
from harness.outside.browser import Browser
from harness.profctl import profctl, run
from harness.results.folded import Folded

pytestmark = pytest.mark.unprivileged

MS = SECOND // 1000
# Each is recorded as the key, and must be shown as the value.
HOSTILE = {
    "</script><b>": "</script><b>",
    "=cmd()": "=cmd()",
    "\"a\" 'b' \\n": "\"a\" 'b' \\n",
    "\x1b[31mred\tx\ny": "?[31mred?x?y",
    "caf\u00e9 \udcff": "caf\u00e9 \ufffd",
    "0x10": "0x10",
    "f (in lib) g:1:2": "f (in lib) g:1:2",
    "#c": "#c",
    "[main @ f]": "[main @ f]",
}
HOT = ("main", "serve", "hot")
READ = ("main", "serve", "read", "read_[k]")
RECURSIVE = ("main", *["walk"] * 150)
SCRIPT = ("main", "handle.py")
SLEEP = ("main", "sleep")
NOTHING = ["--focus", "no such function"]
# Samples of the first host are 10 ms. Those of the second are 5 ms, and it stands for 3 hosts.
CPU = Counter(
    {HOT: (40 * 10 + 20 * 15) * MS, READ: 200 * MS, RECURSIVE: 100 * MS, SCRIPT: 150 * MS}
)
CPU.update({("main", name): 10 * MS for name in HOSTILE.values()})
WALL = CPU + Counter({SLEEP: 2 * 123 * MS})
N_SAMPLES = 40 + 20 + 10 + len(HOSTILE) + 20 + 10


@pytest.fixture
def sources(folder):
    first = History(host="web-1")
    main, helper = first.thread("app"), first.thread("</script>\x1b")
    first.slot(hz=100, lost=2)
    first.samples(first.stack(*HOT), range(0, 200, 10), main)
    first.samples(first.stack(*READ), range(200, 400, 10), main)
    first.samples(first.stack(*RECURSIVE), range(5, 105, 10), helper)
    first.slot(hz=100)
    first.samples(first.stack(*HOT), range(0, 200, 10), main)
    first.samples(first.stack(*SLEEP), range(500, 900, 200), main, wait_ns=123 * MS)
    for i, name in enumerate(HOSTILE):
        first.samples(first.stack("main", name), range(10 * i, 10 * i + 1), helper)

    second = History(host="web-2", weight=3)
    second.thread("far")
    second.next_start_ns += SECOND // 2
    second.slot(hz=200)
    second.samples(second.stack(*HOT), range(0, 100, 5))
    second.samples(second.stack(*SCRIPT), range(100, 150, 5))
    return ["--dir", first.write(folder / "first"), "--dir", second.write(folder / "second")]


@pytest.fixture
def export(sources, folder):
    def dump(format, *options):
        profctl(*sources, "dump", "--format", format, "-o", folder / "out", *options)
        return folder / "out"

    return dump


@pytest.fixture(scope="module")
def browser():
    readers.need("speedscope")
    with Browser() as browser:
        browser.resize(320, 240)  # It draws with WebGL, which is slow without a GPU.
        yield browser


def self_times(stacks):
    times = Counter()
    for stack, ns in stacks.items():
        times[stack[-1]] += ns
    return times


def total_times(stacks):
    return sum((Counter(dict.fromkeys(stack, ns)) for stack, ns in stacks.items()), Counter())


def added_up(spans):
    return sum((Counter({stack: ns}) for stack, ns in spans), Counter())


def test_folded_counts_in_the_shortest_period(export):
    expected = {";".join(stack): ns // (5 * MS) for stack, ns in CPU.items()}
    assert Folded(export("folded").read_text()).counts == expected


def test_counts_add_up_where_one_period_is_no_multiple_of_the_other(folder):
    history = History()
    history.thread("app")
    for hz in (200, 125):
        history.slot(hz=hz)
        for i in range(100):
            history.samples(history.stack(f"f{hz}_{i}"), range(i, i + 1))
    source = history.write(folder / "mixed")
    for name in ("p.folded", "p.pprof", "p.llvm"):
        profctl("--dir", source, "dump", "-o", folder / name)
    assert Folded((folder / "p.folded").read_text()).total == 260
    assert "of 260 total" in readers.pprof("-top", "-sample_index=samples", folder / "p.pprof")
    assert sum(readers.read_llvm(folder / "p.llvm").values()) == 260


def test_tsv_has_times_and_no_calls(export):
    rows = readers.read_tsv(export("tsv"))
    header = (
        "num_calls self_time total_time self_time_per_call total_time_per_call file line method"
    )
    assert list(rows[0]) == header.split()
    assert rows[0]["method"] == "hot"
    assert not any(
        row["num_calls"] or row["self_time_per_call"] or row["total_time_per_call"] for row in rows
    )
    assert not any(row["method"].startswith(("=", '"')) for row in rows)
    by_name = {row["method"].removeprefix("'"): row for row in rows}
    for key, expected in [("self_time", self_times(CPU)), ("total_time", total_times(CPU))]:
        assert +Counter({n: round(float(r[key]) * 1e9) for n, r in by_name.items()}) == expected


def test_json_describes_the_range(export):
    path = export("json")
    assert readers.read_json(path) == CPU
    profile = json.loads(path.read_text())
    expected = {
        "target": "app",
        "host": None,
        "hosts": [{"name": "web-1", "weight": 1}, {"name": "web-2", "weight": 3}],
        "start": "2026-03-01T03:12:00.000000Z",
        "end": "2026-03-01T03:12:02.000000Z",
        "active_s": 3,
        "cpu_s": CPU.total() / 1e9,
        "interval_s": 0.005,
        "total_samples": N_SAMPLES,
        "total_s": CPU.total() / 1e9,
        "threads_seen": 3,
    }
    assert {key: profile[key] for key in expected} == expected
    assert profile["losses"]["lost"] == profile["losses"]["ring_full"] == 2
    assert sum(node["self_samples"] for node in profile["call_tree"]) == N_SAMPLES
    assert "samples" not in profile


def test_json_samples_have_their_time_thread_and_stack(export):
    profile = json.loads(export("json", "--samples", "--measure", "wall").read_text())
    stacks = readers.json_stacks(profile)
    samples = [
        (s["time_s"], profile["threads"][s["thread"]]["name"], stacks[s["stack"]], s["kind"])
        for s in profile["samples"]
    ]
    assert samples[:2] == [(0, "app", HOT, "cpu"), (0.005, "</script>?", RECURSIVE, "cpu")]
    assert (0.6, "far", SCRIPT, "cpu") in samples
    assert samples[-1] == (1.7, "app", SLEEP, "wait")
    assert samples == sorted(samples, key=lambda sample: sample[0])
    spans = [(stacks[s["stack"]], round(s["weight_s"] * 1e9)) for s in profile["samples"]]
    assert added_up(spans) == WALL


def test_go_tool_pprof_reads_pprof(export):
    path = export("pprof")
    assert readers.read_pprof(path) == CPU
    top = readers.pprof("-top", "-sample_index=samples", path)
    assert "Duration: 2s" in top and f"of {CPU.total() // (5 * MS)} total" in top
    assert "profd: 2 samples lost" in readers.pprof("-comments", path)

    path = export("pprof", "--measure", "wall")
    assert readers.read_pprof(path) == WALL
    assert "Type: wall" in readers.pprof("-top", path)


@pytest.mark.matrix
def test_speedscope_imports_one_profile_or_one_a_thread(export, browser):
    (spans,) = readers.read_speedscope(export("speedscope"), browser).values()
    assert added_up(spans) == CPU

    path = export("speedscope", "--by", "thread", "--measure", "wall")
    threads = readers.read_speedscope(path, browser)
    assert list(threads) == ["app (100)", "far (100)", "</script>? (101)"]
    in_order = [(HOT, 200 * MS), (READ, 200 * MS), (HOT, 200 * MS), (SLEEP, 246 * MS)]
    assert threads["app (100)"] == in_order
    assert sum(map(added_up, threads.values()), Counter()) == WALL


def test_speedscope_gets_equal_stacks_added_up_past_its_limit(folder):
    history = History()
    history.thread("app")
    deep = history.stack(*["f"] * 1000)
    for _ in range(11):
        history.slot(hz=1000)
        history.samples(history.stack("a", under=deep), range(0, 1000, 2))
        history.samples(history.stack("b", under=deep), range(1, 1000, 2))
    done = profctl("--dir", history.write(folder / "long"), "dump", "--format", "speedscope")
    assert "equal stacks are added up" in done.stderr
    assert json.loads(done.stdout)["profiles"][0]["weights"] == [5500 * MS] * 2


@pytest.mark.matrix
def test_firefox_profiler_sees_threads_and_times(export):
    with readers.firefox_profiler(export("firefox")) as ask:
        threads = ask("thread", "list")["threads"]
        assert {(t["name"], t["pid"], t["tid"]) for t in threads} == {
            ("app", "100 on web-1", 100),
            ("</script>?", "100 on web-1", 101),
            ("far", "100 on web-2", 100),
        }
        assert readers.firefox_stacks(ask, threads, 5 * MS) == CPU
        ask("zoom", "push", "0.195,0.5475")
        zoomed = {READ: 200 * MS, HOT: 10 * 15 * MS}
        assert readers.firefox_stacks(ask, threads, 5 * MS) == zoomed


@pytest.mark.matrix
def test_firefox_profiler_weighs_waiting_in_milliseconds(export):
    with readers.firefox_profiler(export("firefox", "--measure", "wall")) as ask:
        main = [t for t in ask("thread", "list")["threads"] if t["name"] == "app"]
        expected = {HOT: 400 * MS, READ: 200 * MS, SLEEP: 246 * MS}
        assert readers.firefox_stacks(ask, main, MS) == expected


def test_python_reads_pstats(export, capsys):
    path = export("pstats")
    stats = readers.read_pstats(path)
    assert +Counter({name: round(s[1] * 1e9) for name, s in stats.items()}) == self_times(CPU)
    assert {name: round(s[2] * 1e9) for name, s in stats.items()} == total_times(CPU)
    assert stats["walk"] == (10, 0.1, 0.1, {"main": 0.1, "walk": 0.1})
    assert stats["main"] == (N_SAMPLES, 0, CPU.total() / 1e9, {})
    pstats.Stats(str(path)).strip_dirs().sort_stats("cumulative").print_stats().print_callees()
    assert f"in {CPU.total() / 1e9:.3f} seconds" in capsys.readouterr().out


@pytest.mark.matrix
def test_gprof2dot_draws_pstats(export):
    graph = run(readers.need("gprof2dot"), "-f", "pstats", export("pstats")).stdout
    share = f"{100 * CPU[HOT] / CPU.total():.2f}%"
    assert f"~:0:hot\\n{share}\\n({share})" in graph


def test_llvm_profdata_reads_llvm(export):
    symbols = readers.read_llvm(export("llvm"))
    assert sum(symbols.values()) == CPU.total() // (5 * MS)
    assert symbols["hot"] == CPU[HOT] // (5 * MS)
    assert len(symbols) == len(CPU)


def test_what_a_filter_drops_is_named_in_no_export(export):
    for format in ["tsv", "json", "speedscope", "firefox", "pstats", "llvm"]:
        content = export(format, "--focus", "^hot$").read_bytes()
        assert b"hot" in content and b"handle" not in content, format
    assert "handle" not in readers.pprof("-raw", export("pprof", "--focus", "^hot$"))


def test_a_range_without_samples_still_loads(export):
    assert readers.read_tsv(export("tsv", *NOTHING)) == []
    assert not readers.read_json(export("json", "--samples", *NOTHING))
    assert "Type: cpu" in run("go", "tool", "pprof", "-top", export("pprof", *NOTHING)).stdout
    assert readers.read_pstats(export("pstats", *NOTHING)) == {"[no samples]": (0, 0, 0, {})}
    assert not any(readers.read_llvm(export("llvm", *NOTHING)).values())


@pytest.mark.matrix
def test_a_range_without_samples_still_loads_in_the_viewers(export, browser):
    assert list(readers.read_speedscope(export("speedscope", *NOTHING), browser).values()) == [[]]
    with readers.firefox_profiler(export("firefox", *NOTHING)) as ask:
        assert [t["name"] for t in ask("thread", "list")["threads"]] == ["[no samples]"]
