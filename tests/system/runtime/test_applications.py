"""Real applications, which have no flags and are under load when profd is enabled."""

import re
from collections import Counter
from dataclasses import replace

import pytest

from bench.runtimes import interpreted
from bench.runtimes.applications import APPLICATIONS
from bench.runtimes.peers import FREQUENCY, TARGET, at_work, record, top_ten, with_peer
from harness.results.walkers import walked_slots
from harness.runtimes import installed
from judge.programs import PROGRAMS
from judge.report import disagreements
from judge.stacks import Verdict, verdict
from judge.trial import judge

pytestmark = pytest.mark.matrix

N_SAMPLES, N_STOPS = 4000, 100
OWN_FRAMES = {
    "tomcat": "org.apache.catalina.core.StandardWrapperValve.invoke",
    "javac": "com.sun.tools.javac.main.JavaCompiler.compile",
    "express": "listOrders",
    "tsc": "createProgram",
}


@pytest.fixture(autouse=True)
def need_tools():
    if not installed("node-apps"):
        pytest.skip("needs JDKs, Nodes, Express and TypeScript; run it under tests/with-tools")


@pytest.mark.parametrize(
    ("name", "version"), [("tomcat", "21"), ("javac", "25"), ("express", "24"), ("tsc", "22")]
)
def test_stacks_are_whole(profd, folder, name, version):
    application = APPLICATIONS[name]
    with at_work(application, application.runtime(version), folder) as process:
        profd.ctl("enable", TARGET, "--pid", process.pid, "--frequency", FREQUENCY)
        slots = walked_slots(profd, TARGET, OWN_FRAMES[name])
        record(profd, process, N_SAMPLES)
    stacks = profd.folded(TARGET, "--native", slots=slots)
    n_flawed = stacks.matching(r"\[truncated]|\[unread |\[jit]")
    print(f"Of {stacks.total} stacks, {n_flawed} are cut or have a frame without a name.")
    assert n_flawed <= 0.01 * stacks.total
    assert stacks.count(OWN_FRAMES[name])


@pytest.mark.daemon_build("plain")
@pytest.mark.parametrize("name", ["javac", "tsc"])
def test_the_top_ten_agree_with_the_runtimes_own_profiler(profd, folder, name):
    application = APPLICATIONS[name]
    profiles = with_peer(application, application.runtime("path"), profd, folder, 2 * N_SAMPLES)
    assert profiles.theirs.total() > 200
    for row in top_ten(profiles):
        # The two points are for the samples that the peer drops or moves, as docs/java.md shows.
        assert abs(row.alike - row.theirs) < 4.5 * row.deviation + 0.02, row


@pytest.mark.parametrize("name", ["java-21", "node-24", "mediawiki", "rails", "manuals"])
def test_the_judge_finds_stacks_right(name, folder):
    stops = judge(PROGRAMS[name], N_STOPS, "1", folder)
    print(*disagreements(name, stops, 3), sep="\n")
    verdicts = Counter(stop.verdict for stop in stops)
    assert not verdicts[Verdict.FALSE]
    # Ruby makes no backtrace while it collects garbage, which takes up to a quarter of its time.
    assert verdicts[Verdict.RIGHT] >= (0.5 if name == "rails" else 0.75) * N_STOPS

    # The judge can fail: it sees a caller that is left out, and one that has another line.
    right = [stop for stop in stops if stop.verdict == Verdict.RIGHT]
    deep = [stop for stop in right if len(stop.answer.lines) > stop.answer.n_inlined + 1]
    assert len(deep) >= 10
    for answer, truth, _ in deep:
        *inner, root = answer.lines
        for lines in (inner, [*inner, root._replace(line=root.line + 1)]):
            assert verdict(replace(answer, lines=lines), truth) == Verdict.FALSE


@pytest.mark.parametrize(
    ("name", "options", "env", "frame"),
    [
        ("mediawiki", [], {}, "MediaWiki::run"),
        ("mediawiki", ["pm.max_requests = 1"], {}, "MediaWiki::run"),
        (
            "mediawiki",
            ["-dopcache.jit=tracing", "-dopcache.jit_buffer_size=64M"],
            {},
            "MediaWiki::run",
        ),
        ("rails", [], {}, "OrdersController#index"),
        ("rails", ["--workers", "2", "--preload"], {"RUBYOPT": "--yjit"}, "OrdersController#index"),
        ("manuals", [], {}, "Pod::Simple::parse_file"),
    ],
)
def test_an_interpreters_stacks_are_whole(profd, folder, name, options, env, frame):
    with interpreted.serving(name, folder, *options, **env) as process:
        profd.ctl("enable", TARGET, "--pid", process.pid, "--frequency", FREQUENCY)
        slots = walked_slots(profd, TARGET, frame)
        record(profd, process, N_SAMPLES)
    stacks = profd.folded(TARGET, "--native", slots=slots)
    flaw = r"\[truncated]|\[unread "
    n_flawed = stacks.matching(flaw)
    print(f"Of {stacks.total} stacks, {n_flawed} are cut or have an unread frame.")
    flawed = Counter({s: n for s, n in stacks.counts.items() if re.search(flaw, s)})
    assert n_flawed <= 0.01 * stacks.total, "\n".join(map(str, flawed.most_common(10)))
    assert stacks.share(frame) > 0.2


@pytest.mark.daemon_build("plain")
def test_the_top_ten_agree_with_stackprof(profd, folder):
    profiles = interpreted.with_stackprof(profd, folder, 2 * N_SAMPLES)
    assert profiles.theirs.total() > 200
    for row in top_ten(profiles):
        assert abs(row.alike - row.theirs) < 4.5 * row.deviation + 0.02, row
