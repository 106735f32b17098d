"""Measures the HTML page of an hour of a busy service: PYTHONPATH=tests python3 -m bench.page"""

import argparse
import itertools
import random
import statistics
import tempfile
import time
from pathlib import Path

from harness.history import History
from harness.outside.browser import Browser
from harness.profctl import profctl

N_SLOTS = 3600
HZ = 99
N_FUNCTIONS = 5000
N_STACKS = 50_000
N_THREADS = 32
N_OPENINGS = 5


def busy_hour(n_cores: int) -> History:
    """Stacks branch off each other at random, and the nth is sampled in proportion to 1/n."""
    chance = random.Random(1)
    history = History("service")
    threads = [history.thread(f"worker-{i}") for i in range(N_THREADS)]
    paths = [[history.stack(*(f"framework::layer_{i}" for i in range(12)))]]
    while len(paths) < N_STACKS:
        path = chance.choice(paths)
        path = path[: chance.randint((len(path) + 1) // 2, len(path))]
        for number in chance.choices(range(N_FUNCTIONS), k=chance.randint(1, 8)):
            name = f"service::module_{number % 97}::Handler::step_{number}"
            path.append(history.stack(name, under=path[-1]))
        paths.append(path)
    weights = list(itertools.accumulate(1 / n for n in range(1, N_STACKS + 1)))

    for _ in range(N_SLOTS):
        history.slot(HZ)
        for i, path in enumerate(chance.choices(paths, cum_weights=weights, k=HZ * n_cores)):
            time_ms = i * 1000 // (HZ * n_cores)
            history.samples(path[-1], range(time_ms, time_ms + 1), chance.choice(threads))
    return history


def measure(n_cores: int, folder: Path) -> str:
    saved, page = busy_hour(n_cores).write(folder / "hour.profile"), folder / "hour.html"
    start = time.monotonic()
    profctl("--dir", saved, "dump", "-o", page)
    export_s = time.monotonic() - start

    openings_s, redraws_s = [], []
    for _ in range(N_OPENINGS):
        with Browser() as browser:  # A new one each time, so that nothing is cached.
            openings_s.append(browser.open(page))
            before_s = browser.settle()
            browser.run("document.getElementById('inverted').click()")
            redraws_s.append(browser.settle() - before_s)
    return (
        f"{n_cores:10}{N_SLOTS * HZ * n_cores:10}{export_s:12.1f}{page.stat().st_size / 1e6:10.1f}"
        f"{statistics.median(openings_s):10.2f}{max(openings_s):12.2f}"
        f"{statistics.median(redraws_s):12.2f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cores", type=int, nargs="*", default=[1, 8], help="how many are busy")
    cores = parser.parse_args().cores
    print("The HTML page of one hour. Opening ends with the first painted frame; the goal is 2 s.")
    print("Busy cores   Samples   Export, s  Page, MB   Open, s  Slowest, s   Invert, s")
    with tempfile.TemporaryDirectory(prefix="profd-") as folder:
        Path(folder).chmod(0o755)
        for n_cores in cores:
            print(measure(n_cores, Path(folder)), flush=True)


if __name__ == "__main__":
    main()
