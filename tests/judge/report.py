"""Prints what the judge found."""

import re
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from difflib import SequenceMatcher

from harness.profctl import run
from judge.answers import CUT_REASONS
from judge.arch import cpu
from judge.elfutils import symbol_at
from judge.go import function_at
from judge.stacks import Line, Place, Verdict
from judge.trial import Stop

RIGHT_GOAL, JUDGED_GOAL = 99.9, 95
# So many frames are shown from each end of a stretch in which the stacks agree, or that one lacks.
CONTEXT = 4
N_INSTRUCTIONS = 10
COLUMNS = ("Stops", "Judged", "Right", "Cut", "False", "Unjudged", "Whole among those")


def describe(frame: Place | Line) -> str:
    if isinstance(frame, Line):
        return f"{frame.file}:{frame.line} {frame.function}"
    function = function_at(frame)
    return f"{frame.file}+{frame.offset:#x} {function.name if function else symbol_at(frame)[:100]}"


def stretch(label: str, frames: Sequence[Place | Line]) -> list[str]:
    lines = [f"    {label:6}{describe(frame)}" for frame in frames]
    if (n_more := len(lines) - 2 * CONTEXT) > 1:
        lines[CONTEXT:-CONTEXT] = [f"    {label:6}... {n_more} more"]
    return lines


def side_by_side(ours: Sequence[Place | Line], true: Sequence[Place | Line]) -> Iterator[str]:
    for kind, a, b, c, d in SequenceMatcher(None, ours, true, autojunk=False).get_opcodes():
        yield from stretch("both" if kind == "equal" else "profd", ours[a:b])
        yield from stretch("truth", [] if kind == "equal" else true[c:d])


def instructions(code: bytes) -> str:
    with tempfile.NamedTemporaryFile(buffering=0) as file:
        file.write(code)
        options = ["-D", "-b", "binary", "-m", cpu.OBJDUMP_MACHINE, "--no-show-raw-insn"]
        text = run("objdump", *options, file.name, status=None).stdout
    lines = re.findall(r"(?m)^ +\w+:\t([^#\n]*)", text)[:-1]  # The last may be incomplete.
    return "; ".join(" ".join(line.split()) for line in lines[:N_INSTRUCTIONS])


def count_same(ours: list[Place], true: list[Place]) -> int:
    return next((n for n, place in enumerate(ours) if true[n : n + 1] != [place]), len(ours))


def headline(stop: Stop) -> str:
    """Stops with the same headline are shown together."""
    if not stop.answer:
        return f"unjudged: profd stored no sample, and counted {stop.n_lost} as lost in all"
    if stop.truth.doubt:
        where = f" in {stop.truth.places[-1].file}" if stop.truth.places else ""
        return f"unjudged: {stop.truth.doubt}{where}"
    ours, true = stop.answer.places, stop.truth.places
    n_same = count_same(ours, true)
    end = f"cut ({CUT_REASONS[stop.answer.cut]})" if stop.answer.cut else "whole"
    if n_same == len(ours) and n_same in stop.truth.roots and not stop.answer.cut:
        return f"{stop.verdict.value}: the language's frames"
    last = true[max(n_same, 1) - 1]
    # Where the file has no table, the function is of no account.
    name = "" if end == "cut (no table)" else describe(last).partition(" ")[2]
    return f"{stop.verdict.value}: {end} for profd, after {name or 'code'} in {last.file}"


def disagreements(name: str, stops: Sequence[Stop], n_examples: int) -> Iterator[str]:
    kinds = defaultdict(list)
    for number, stop in enumerate(stops, 1):
        if stop.verdict != Verdict.RIGHT:
            kinds[headline(stop)].append((number, stop))
    for kind, alike in sorted(kinds.items()):
        yield f"{name}: {len(alike)} {kind}"
        for number, (answer, truth, _) in alike[:n_examples]:
            if answer:
                where = f" in {truth.leaf_code}" if truth.leaf_code else ""
                yield f"  Stop {number}{where}, leaf first:"
                if truth.leaf_bytes:
                    yield f"    The leaf goes on with: {instructions(truth.leaf_bytes)}"
                yield from side_by_side(answer.places, truth.places)
                n_same = count_same(answer.places, truth.places)
                if n_same and (answer.places != truth.places or truth.doubt):
                    code = instructions(truth.code[n_same - 1])
                    yield f"    The last frame that agrees goes on with: {code}"
                if answer.lines != truth.lines:
                    yield from side_by_side(answer.lines, truth.lines)


def percent_judged(stops: Sequence[Stop]) -> float:
    return 100 * sum(stop.verdict != Verdict.UNJUDGED for stop in stops) / len(stops)


def row(name: str, stops: Sequence[Stop]) -> str:
    counts = Counter(stop.verdict for stop in stops)
    n_whole = sum(s.answer.is_whole for s in stops if s.answer and s.verdict == Verdict.UNJUDGED)
    cells = [name, len(stops), f"{percent_judged(stops):.1f}%", *map(counts.__getitem__, Verdict)]
    return f"| {' | '.join(map(str, cells))} | {n_whole if counts[Verdict.UNJUDGED] else ''} |"


def print_table(stops_of: Mapping[str, Sequence[Stop]]) -> bool:
    """Returns whether the goals are met."""
    every = [stop for stops in stops_of.values() for stop in stops]
    print(f"\n| Program | {' | '.join(COLUMNS)} |\n|---{'|---' * len(COLUMNS)}|")
    for name, stops in [*stops_of.items(), ("All", every)]:
        print(row(name, stops))
    counts = Counter(stop.verdict for stop in every)
    right = 100 * counts[Verdict.RIGHT] / max(len(every) - counts[Verdict.UNJUDGED], 1)
    least = min(map(percent_judged, stops_of.values()))
    print(f"\nRight, of the judged stacks: {right:.2f}%. The goal is {RIGHT_GOAL}%.")
    print(f"False: {counts[Verdict.FALSE]}. The goal is none.")
    print(f"Judged, of any program's stops: at least {least:.1f}%. The goal is {JUDGED_GOAL}%.")
    return right >= RIGHT_GOAL and not counts[Verdict.FALSE] and least >= JUDGED_GOAL
