"""Makes a known number of calls, once its input is closed."""

import sys
import threading


class Cart:
    def add(self) -> None:
        sum(range(300))


class Shelf:
    def add(self) -> None:
        pass


def items():  # type: ignore[no-untyped-def]
    yield 1
    yield 2


def work() -> None:
    cart = Cart()
    for _ in range(25000):
        cart.add()
    Shelf().add()
    list(items())


print("ready", flush=True)
sys.stdin.read()
threads = [threading.Thread(target=work) for _ in range(4)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
