"""Once its input ends, spends a little time in code that claims line 2 of each file that it is
given. It does so over and over, and once more after SIGURG. With --fork first, a child does."""

import os
import signal
import sys
import time

CODE = "while clock() < end:\n    sum(range(20000))\n"
MAX_CPU_S = 60

signals: list[int] = []
signal.signal(signal.SIGURG, lambda number, _: signals.append(number))
print("started", flush=True)
sys.stdin.read()
if sys.argv[1] == "--fork" and os.fork():
    sys.exit(os.wait()[1])
clock, is_last = time.process_time, False
while not is_last:
    is_last = bool(signals) or clock() > MAX_CPU_S
    for path in sys.argv[1:]:
        exec(compile(CODE, path, "exec"), {"clock": clock, "end": clock() + 0.06})
