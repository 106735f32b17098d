"""Lends thread states to the pool of lender.c: lent.py N_INTERPRETERS SECONDS_OF_EACH_SLEEP.

All threads end in the same functions, so that they reuse each other's frames.
"""

import os
import select
import sys

import lender

JOBS = f"""
import time
def deep(n): return list(map(deep, [n - 1])) if n else 0
def inner():
    deep(5)
    burn()
    time.sleep({sys.argv[2]})
def shared(): inner()
def job_0(): shared()
def job_1(): shared()
def job_2(): shared()
"""


def maker():
    while not select.select([sys.stdin], [], [], 0)[0]:
        globals()["shared"]()


lender.start(JOBS, int(sys.argv[1]))
maker()
os._exit(0)
