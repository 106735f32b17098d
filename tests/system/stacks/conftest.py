"""The tests here share one daemon, which forgets every table whenever it has no target."""

import pytest

from harness.results.stacks import NOT_THE_SHELL, Recording, Turns, not_started


@pytest.fixture(scope="module")
def shared_daemon(module_daemon):
    """The tests stop it for a while. Meanwhile the mappings and forks of the whole host wait in the
    kernel's buffers, which this limit makes large enough for the floods of test_overload.py."""
    return module_daemon.start(slot_duration="100ms", memory_limit="8GiB")


@pytest.fixture
def recording_of(shared_daemon):
    """recording_of(process) is a Recording."""
    recordings = []

    def start(process, **options):
        recordings.append(Recording(shared_daemon, process.pid, **options))
        return recordings[-1]

    yield start
    for recording in recordings:
        shared_daemon.ctl("disable", recording.name)
    print(shared_daemon.log())


@pytest.fixture
def start():
    """start(*command) is a Turns that is killed after the test."""
    processes = []

    def start(*command, **options):
        processes.append(Turns(*command, **options))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()


@pytest.fixture
def both_walks(start, recording_of):
    """both_walks(*command) records a program for two turns: from its first instruction, unless it
    is to be `older` than the recording. The stacks of the first turn are walked by the daemon, in
    copies; those of the second by BPF."""

    def record(*command, turn_s=0.015, older=False, once_started=None, kernel=False, **options):
        process = start(*(command if older else not_started(*command)))
        if older and once_started:
            once_started()
        recording = recording_of(process, **options)
        with recording.daemon_stopped():
            if not older:
                process.turn(0)
                if once_started:
                    once_started()
            process.turn(turn_s)
        recording.end_stretch()
        process.turn(turn_s)
        process.go().wait()
        return recording.finish(*NOT_THE_SHELL, *([] if kernel else ["--no-kernel"]))

    return record
