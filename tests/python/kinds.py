"""Runs each kind of Python code in turn, once its input is closed. It suits every version.

What a test has to know is printed as JSON. `bridge` is bridge.c.
"""

import asyncio
import gc
import json
import multiprocessing
import select
import sys
import threading
import time

import bridge

SECONDS = 0.16
facts = {}


def spin(seconds=SECONDS):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(5000):
            pass


def split():
    """The true split is measured, since no two lines run equally fast for long."""
    spent = [0.0, 0.0, 0.0]
    while sum(spent) < 2:
        start = time.thread_time()
        for _ in range(2500000):  # part 0
            pass  # part 0
        first = time.thread_time()
        for _ in range(1500000):  # part 1
            pass  # part 1
        second = time.thread_time()
        for _ in range(1000000):  # part 2
            pass  # part 2
        times = [first - start, second - first, time.thread_time() - second]
        spent = [spent[i] + times[i] for i in range(3)]
    facts["split"] = spent


def wait_until_asleep(thread):
    """A thread that only wants the GIL would run while this one sleeps."""
    clock = time.pthread_getcpuclockid(thread.ident)
    while True:
        cpu_ns = time.clock_gettime_ns(clock)
        time.sleep(0.01)
        with open(f"/proc/self/task/{thread.native_id}/stat") as stat:
            state = stat.read().rpartition(") ")[2][0]
        if state == "S" and time.clock_gettime_ns(clock) == cpu_ns:
            return


def sleeping():
    def sleeper():
        done.wait()

    def worker():
        spin(2 * SECONDS)

    done = threading.Event()
    threads = [threading.Thread(target=sleeper), threading.Thread(target=worker)]
    threads[0].start()
    wait_until_asleep(threads[0])
    threads[1].start()
    threads[1].join()
    done.set()
    threads[0].join()


def inner_generator():
    for _ in range(4):
        yield spin(SECONDS / 4)


def outer_generator():
    yield from inner_generator()


def generators():
    list(outer_generator())


async def step():
    await asyncio.sleep(0)
    spin(SECONDS / 4)


async def first_task():
    for _ in range(4):
        await step()


async def second_task():
    for _ in range(4):
        await step()


def tasks():
    async def both():
        await asyncio.gather(first_task(), second_task())

    asyncio.run(both())


def descend(depth):
    return descend(depth - 1) if depth > 1 else spin()


def recursion():
    descend(1000)


def too_deep():
    descend(2000)


def größe():
    счёт()


def счёт():
    𠮷田()


def 𠮷田():
    spin()


def scripts():
    größe()


class Shape:
    def __init__(self):
        spin(SECONDS / 40)


def classes():
    """From 3.13 a warm call of a class has a frame of the interpreter's own in it."""
    for _ in range(40):
        Shape()


def called_back():
    bridge.read_zeros(SECONDS)


def extension():
    bridge.call(called_back)


def short_callback():
    pass


def callbacks():
    """Many samples fall where the interpreter is entered or left."""
    bridge.call_often(short_callback, 0.2)


def foreign_thread():
    """A thread that C made gets a new state for each call."""
    bridge.call_in_thread(lambda: spin(SECONDS / 4), 4)


def child():
    spin()


def forked():
    process = multiprocessing.get_context("fork").Process(target=child)
    process.start()
    process.join()


def reclaimed():
    bridge.drop_type_name()
    spin()


class Path(str):
    pass


def executed():
    scope = {"spin": spin}
    exec(compile("def made():\n\n    spin()\nmade()", Path("/nowhere/模板.py"), "exec"), scope)


def even(function):
    function()


def odd(function):
    function()


def reused():
    """Each function is freed before the next is made, and differs from it in one thing only."""
    addresses = []
    gc.freeze()
    for n in range(36):
        side, change = n % 2, n // 12
        name = f"made_{change}_{side if change == 0 else 0}"
        file = f"<file {change} {side if change == 1 else 0}>"
        gap = "\n" * (side if change == 2 else 0)
        scope = {"spin": spin}
        exec(compile(f"def {name}():\n{gap} spin({SECONDS / 10})", file, "exec"), scope)
        addresses.append(id(scope[name].__code__))
        (odd if side else even)(scope[name])
        scope.clear()
        gc.collect(0)  # A free-threaded build frees code no sooner.
    facts["reused"] = len(addresses) - len(set(addresses))


# Free-threaded 3.13 frees no code once a second thread has run.
KINDS = [reused, split, sleeping, generators, tasks, recursion, too_deep, scripts, classes]
KINDS += [extension, callbacks, foreign_thread, forked, reclaimed, executed]


def get_ready():
    """Gives the profiler samples by which to get to know the process."""
    while not select.select([sys.stdin], [], [], 0.01)[0]:
        sum(range(100000))


def main():
    sys.setrecursionlimit(5000)
    get_ready()
    for kind in KINDS:
        kind()
    print(json.dumps(facts))


main()
