"""Debian's programs are held at arbitrary instructions, and unwound there by elfutils too."""

import os
import re
import signal
import subprocess
from itertools import pairwise
from pathlib import Path

import pytest

from harness.profctl import run
from harness.workloads import build_workload

N_STOPS = 25
PERL = 'my %seen; $seen{join "", sort { $a cmp $b } sprintf("%f", rand) =~ /./g}++ while 1'
PROGRAMS = {
    "xz": ["xz", "-T1", "-c", "/dev/urandom"],
    "perl": ["perl", "-e", PERL],
    "clang": ["clang", "-fintegrated-cc1", "-O2", "-S", "-o", "-", "-x", "c++", "-"],
}
CXX = b"#include <regex>\nbool f(const char *s) { return std::regex_search(s, std::regex(s)); }\n"


def interrupted(frames):
    """From places, leaf first: the native ones above the handler and its trampoline."""
    frames = [frame for frame in frames if frame[0] != "[perl]"]
    names = [Path(path).name for path, _ in frames]
    for i, pair in enumerate(pairwise(names)):
        if pair == ("park", "libc.so.6"):
            return tuple(frames[i + 2 :])
    return None


def by_eu_stack(pid):
    maps = re.findall(
        r"^(\w+)-(\w+) ..x. (\w+) \S+ \S+ +(.*)$", Path(f"/proc/{pid}/maps").read_text(), re.M
    )
    env = {**os.environ, "DEBUGINFOD_URLS": ""}
    text = run("eu-stack", "-p", pid, "-1", "-a", "-q", "-n", 0, env=env).stdout
    frames = []
    for pc, is_return in re.findall(r"^#\d+ +(0x\w+)( - 1)?", text, re.M):
        address = int(pc, 16) - bool(is_return)
        [frame] = [
            (path, address - int(start, 16) + int(offset, 16))
            for start, end, offset, path in maps
            if int(start, 16) <= address < int(end, 16)
        ]
        frames.append(frame)
    return interrupted(frames)


def stops(process):
    """Starts the process, and yields whenever it is held. It is left so."""
    process.popen.stdin.write(b"\n" + CXX)
    process.go()
    for n_left in reversed(range(N_STOPS)):
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        yield process.pid
        if n_left:
            os.kill(process.pid, signal.SIGCONT)


@pytest.mark.parametrize("program", PROGRAMS)
def test_every_frame_has_the_same_address(program, spawn, recording_of):
    park = build_workload("stacks/park", "-shared", "-fPIC")
    command = ["sh", "-c", 'read -r _; exec "$@"', "sh", "env", f"LD_PRELOAD={park}"]
    rehearsal, process = (
        spawn(*command, *PROGRAMS[program], stdout=subprocess.DEVNULL) for _ in range(2)
    )
    # A stack is cut if its table is late, so a first run has the tables made.
    recording = recording_of(rehearsal)
    list(stops(rehearsal))
    recording.end_stretch()

    recording = recording_of(process)
    theirs = set(map(by_eu_stack, stops(process)))
    recording.finish()

    assert len(theirs) > 5
    ours = {interrupted(stack) for stack in recording.places()} - {None}
    assert ours <= theirs, f"only ours: {ours - theirs}\nonly theirs: {theirs - ours}"
    # On a busy machine a stop may pass between two samples.
    assert len(ours) >= 0.8 * len(theirs)
