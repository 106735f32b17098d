"""A thread has the frames of the thread state that it runs, whichever thread made that."""

import os
import re

import pytest

from harness.outside.pythons import FILES, UNREAD
from harness.results.waits import wait_until_asleep

OWNERS = {f"worker_{n}": f"job_{n}" for n in range(3)} | {"__libc_start_main": "maker"}


@pytest.fixture(scope="module")
def lender(python):
    return python.compile("lender.so", "-shared", "-fPIC", FILES / "lender.c")


@pytest.fixture(scope="module")
def shared_profd(module_daemon):
    return module_daemon.start()


def check(stacks):
    for thread, own in OWNERS.items():
        others = "|".join(job for job in OWNERS.values() if job != own)
        assert not stacks.matching(f"(^|;){thread};(.*;)?({others})(;|$)"), stacks
        right = stacks.matching(f"(^|;){thread};(.*;)?{own};shared;inner(;|$)")
        assert right > 10 * stacks.matching(f"(^|;){thread};(.*;)?{re.escape(UNREAD)}"), stacks
    assert not stacks.matching("(job_.|maker|inner);.*between_jobs|between_jobs;.*(inner|unread)")


@pytest.mark.parametrize("n_interpreters", [1, 2])
def test_states_that_pass_from_thread_to_thread(
    shared_profd, spawn, python, lender, n_interpreters
):
    profd, name = shared_profd, f"lent-{python.version}-{n_interpreters}"
    env = {**os.environ, "PYTHONPATH": str(lender.parent)}
    process = spawn(python.program, FILES / "lent.py", n_interpreters, 0.002, env=env)
    profd.ctl("enable", name, "--pid", process.pid, "--frequency", 999, "--wall")
    profd.wait_more_samples(name, 50)
    profd.wait_for_frame(name, "job_2")
    slots = f"{profd.wait_more_slots(name, 1) + 1}-"
    profd.wait_more_samples(name, 600)
    profd.ctl("disable", name)

    running = profd.folded(name, slots=slots)
    check(running)
    in_jobs = running.count("lender_burn")
    assert running.count("inner", "lender_burn") + running.count(UNREAD, "lender_burn") == in_jobs
    check(profd.folded(name, "--measure", "wait", slots=slots))


@pytest.mark.parametrize("n_interpreters", [1, 2])
def test_threads_that_stay_asleep(shared_profd, spawn, python, lender, n_interpreters):
    """The daemon walks these, and not BPF."""
    profd, name = shared_profd, f"asleep-{python.version}-{n_interpreters}"
    env = {**os.environ, "PYTHONPATH": str(lender.parent)}
    process = spawn(python.program, FILES / "lent.py", n_interpreters, 600, env=env)
    wait_until_asleep(process.pid, 4)
    profd.ctl("enable", name, "--pid", process.pid, "--wall")
    last = profd.wait_more_slots(name, 4)
    profd.ctl("disable", name)
    check(profd.folded(name, "--measure", "wait", slots=last))


def test_a_state_that_is_nested_in_another(shared_profd, spawn, python, lender, folder):
    """The outer state runs alone at first, so it is the one that the walker has cached."""
    profd, name = shared_profd, f"nested-{python.version}"
    script = f"""import lender, os
def inner():
    while True: pass
def outer():
    while not os.path.exists({str(folder / "nest")!r}): pass
    lender.nest(inner)
outer()"""
    env = {**os.environ, "PYTHONPATH": str(lender.parent)}
    process = spawn(python.program, "-c", script, env=env)
    profd.ctl("enable", name, "--pid", process.pid, "--frequency", 999)
    profd.wait_for_frame(name, "outer")
    (folder / "nest").touch()
    profd.wait_for_frame(name, "lender_nest")
    slots = f"{profd.last_slot(name) + 1}-"
    profd.wait_more_samples(name, 100)
    profd.ctl("disable", name)
    stacks = profd.folded(name, slots=slots)
    expected = ["outer", "lender_nest", "inner"] if python.minor >= 10 else ["lender_nest", UNREAD]
    assert stacks.share(*expected) == 1, stacks
