"""Threads that wait for work, two that are in a deadlock, and two that want the GIL."""

import queue
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

both_hold = threading.Barrier(3)
a, b = threading.Lock(), threading.Lock()


def consume():
    queue.Queue().get()


def cross(first, second):
    with first:
        both_hold.wait()
        with second:
            pass


def spin():

    while time.thread_time() < 0.15:
        pass


pool = ThreadPoolExecutor(1)
pool.submit(int).result()
for target, *arguments in [(consume,), (cross, a, b), (cross, b, a)]:
    threading.Thread(target=target, args=arguments).start()
both_hold.wait()
print("ready", flush=True)
sys.stdin.read()
spinners = [threading.Thread(target=spin) for _ in range(2)]
for thread in spinners:
    thread.start()
for thread in spinners:
    thread.join()
print("done", flush=True)
threading.Event().wait()
