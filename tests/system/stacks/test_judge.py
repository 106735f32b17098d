"""A short run of the judge in tests/judge, and proof that it can fail."""

from collections import Counter
from dataclasses import replace

import pytest

from harness.workloads import build_workload
from judge.elfutils import symbol_at
from judge.native import native_stack
from judge.programs import PROGRAMS
from judge.report import disagreements
from judge.stacks import UNREAD, Answer, Line, Place, Truth, Verdict, verdict
from judge.trial import Program, judge

N_STOPS = 40
NO_RULE = 3


def assert_doctoring_is_found(answer, truth):
    leaf, *callers = answer.places
    for places in (
        [leaf._replace(offset=leaf.offset + 1), *callers],
        [leaf, *callers[1:]],
        [leaf, leaf, *callers],
        [leaf],
    ):
        if len(places) not in truth.roots or places != truth.places[: len(places)]:
            assert verdict(replace(answer, places=places), truth) == Verdict.FALSE
    assert verdict(replace(answer, places=[leaf], cut=NO_RULE), truth) == Verdict.CUT
    if answer.lines and not truth.may_be_entering:
        assert verdict(replace(answer, lines=answer.lines[1:]), truth) == Verdict.FALSE


@pytest.mark.parametrize("name", ["redis", "prometheus", "django"])
def test_no_stack_of_a_real_program_is_false(name, folder):
    stops = judge(PROGRAMS[name], N_STOPS, "1", folder)
    print(*disagreements(name, stops, N_STOPS), sep="\n")
    verdicts = Counter(stop.verdict for stop in stops)
    assert not verdicts[Verdict.FALSE]
    assert verdicts[Verdict.RIGHT] >= 0.9 * N_STOPS
    assert len({stop.truth.places[0] for stop in stops if stop.truth.places}) > 5
    assert any(stop.truth.lines for stop in stops) == (name == "django")
    for stop in stops:
        if stop.verdict == Verdict.RIGHT and len(stop.truth.places) > 2:
            assert_doctoring_is_found(stop.answer, stop.truth)


def test_the_reference_is_not_deceived_by_cfi_that_skips_a_frame(folder, monkeypatch):
    # On a busy machine the leaf may wait long for a CPU, and its CFI would then be believed.
    monkeypatch.setattr("judge.native.CONFIRM_S", 60)
    program = Program(lambda s: s.record(build_workload("stacks/skipping_cfi")), [native_stack])
    stops = [s for s in judge(program, 10, "1", folder) if symbol_at(s.truth.places[0]) == "spin"]
    assert len(stops) >= 5
    for stop in stops:
        leaf, middle, *rest = stop.truth.places
        assert [symbol_at(place) for place in (middle, *rest[:2])] == ["middle", "outer", "main"]
        assert verdict(Answer([leaf, *rest]), stop.truth) == Verdict.FALSE


@pytest.mark.unprivileged
def test_a_mark_excuses_missing_frames_and_no_wrong_ones():
    a, b, c = (Place("program", offset) for offset in range(3))
    x, y, z = (Line("script", line, "f") for line in range(3))
    truth = Truth([a, b, c], [x, y, z], roots=[3])
    for answer, expected in [
        (Answer([a, b, c], [x, y, z]), Verdict.RIGHT),
        (Answer([a, b], [x, y, z], NO_RULE), Verdict.CUT),
        (Answer([a, c], [x, y, z], NO_RULE), Verdict.FALSE),
        (Answer([a, b, c], [x, UNREAD]), Verdict.CUT),
        (Answer([a, b, c], [UNREAD, z]), Verdict.CUT),
        (Answer([a, b, c], [y, UNREAD]), Verdict.FALSE),
        (Answer([a, b, c], []), Verdict.FALSE),
        (None, Verdict.UNJUDGED),
    ]:
        assert verdict(answer, truth) == expected, answer
    assert verdict(Answer([a]), replace(truth, doubt="no root")) == Verdict.UNJUDGED
