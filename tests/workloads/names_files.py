"""Once its input ends, spends a little time in code that claims line 2 of each file that it is
given. With --fork first, a child does that."""

import os
import sys
import time

CODE = "while clock() < end:\n    sum(range(20000))\n"

print("started", flush=True)
sys.stdin.read()
if sys.argv[1] == "--fork" and os.fork():
    sys.exit(os.wait()[1])
for path in sys.argv[1:]:
    clock = time.process_time
    exec(compile(CODE, path, "exec"), {"clock": clock, "end": clock() + 0.06})
