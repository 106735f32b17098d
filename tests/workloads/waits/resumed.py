"""Waits in each of the three calls that the kernel resumes through restart_syscall()."""

import ctypes
import select
import threading

poller = select.poll()
poller.register(0, select.POLLIN)
threading.Thread(target=poller.poll).start()
threading.Thread(target=threading.Event().wait, args=[600]).start()
print("ready", flush=True)
ctypes.CDLL(None).sleep(600)
