"""Starts threads that each wait for good in a function of their own, wait_NUMBER."""

import sys
import threading

never = threading.Event()
for number in range(int(sys.argv[1])):
    scope = {"never": never}
    exec(f"def wait_{number}(): never.wait()", scope)
    threading.Thread(target=scope[f"wait_{number}"], daemon=True).start()  # type: ignore[arg-type]
print("ready", flush=True)
never.wait()
