"""Judges one program.

profd records it as a wall target. A stop is a wait, whose stack BPF walks as the thread is woken,
with the code that walks a timer's sample. The tracer wakes the thread under a name that has the
stop's number, and profd stores that name with the stack as the wait's waker. So the answer is found
again without any help from profd, and is for exactly the state that the references then see."""

import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import NamedTuple

from bench.stock_programs import Stage
from harness.daemon import Daemon
from harness.results.stacks import is_making_a_table
from harness.waiting import TIMEOUT_S, wait_until
from harness.workloads import Process
from judge.answers import WAKER, read_answers
from judge.arch import cpu
from judge.space import Space
from judge.stacks import Answer, NoTruth, Place, Truth, Verdict, verdict
from judge.tracer import Tracer, registers_of

TARGET = "judged"
# profd records every wait of a period or more, and doubles the period if there are very many.
FREQUENCY, HOLD_S = 499, 0.009
BACKLOG_S = 15  # No sample waits longer for an unwind table.
WARM_UP_S = 0.4  # Of CPU time.
MEAN_GAP_S = 0.004  # The CPU time that a thread uses between two stops.

# Adds to the truth about a stopped thread. Only a program's last reference may let it run on.
Reference = Callable[[Tracer, Space, cpu.State, Truth], None]


class Program(NamedTuple):
    start: Callable[[Stage], None]
    references: Sequence[Reference]
    # Whether the references list a native frame at such a place.
    lists: Callable[[Place], bool] = lambda _: True
    hold_s: float = HOLD_S


class Stop(NamedTuple):
    answer: Answer | None  # None if profd stored no sample of it.
    truth: Truth
    n_lost: int = 0  # The samples that profd counted as lost in the whole run.

    @property
    def verdict(self) -> Verdict:
        return verdict(self.answer, self.truth)


def examine(tracer: Tracer, tid: int, number: int, program: Program) -> Truth:
    truth = Truth()
    try:
        leaf = registers_of(tid).state()
        time.sleep(program.hold_s)
        tracer.wake_in_place(tid, f"{WAKER}{number}")
        with closing(Space(tid)) as space:
            for reference in program.references:
                reference(tracer, space, leaf, truth)
    except NoTruth as reason:
        truth.doubt = str(reason)
    except (ProcessLookupError, FileNotFoundError):
        truth.doubt = "the thread ended"
    return truth


def make_stops(pid: int, program: Program, n_stops: int, seed: str) -> list[tuple[int, Truth]]:
    """Returns the thread and the truth of each."""
    found = []
    with closing(Tracer(pid, MEAN_GAP_S, seed)) as tracer:
        for number in range(n_stops):
            tid = tracer.next_stop(TIMEOUT_S)
            found.append((tid, examine(tracer, tid, number, program)))
            tracer.end_stop(tid)
    return found


def wait_for_tables(daemon: Daemon) -> None:
    """Returns once the program is at work, and a slot has ended with no table being made."""
    daemon.wait_more_samples(TARGET, int(WARM_UP_S * FREQUENCY))
    while is_making_a_table(daemon):
        wait_until(lambda: not is_making_a_table(daemon), "the unwind tables", 5 * TIMEOUT_S)
        daemon.wait_more_slots(TARGET, 1)


def judge(program: Program, n_stops: int, seed: str, folder: Path) -> list[Stop]:
    daemon = Daemon(folder).start(slot_duration="1s", max_wakeups="none")
    pids = []

    def record(process: Process) -> None:
        pids.append(process.pid)
        daemon.ctl("enable", TARGET, "--pid", process.pid, "--wall", "--frequency", FREQUENCY)

    try:
        with ExitStack() as exits:
            program.start(Stage(folder, exits, record))
            # Whether a table is made in time depends on the machine, and is not what is judged.
            wait_for_tables(daemon)
            with ThreadPoolExecutor(1) as thread:
                found = thread.submit(make_stops, pids[0], program, n_stops, seed).result()
            with suppress(TimeoutError):
                wait_until(lambda: not is_making_a_table(daemon), "the last tables", BACKLOG_S)
            daemon.ctl("disable", TARGET)
            n_lost = sum(slot["lost"] for slot in daemon.timeline(TARGET))
    finally:
        daemon.stop()
    answers = read_answers(daemon.root / f"profile-{TARGET}")
    for answer in answers.values():
        answer.places = list(filter(program.lists, answer.places))
    return [Stop(answers.get((n, tid)), truth, n_lost) for n, (tid, truth) in enumerate(found)]
