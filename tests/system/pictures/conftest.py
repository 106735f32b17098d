"""A made-up history with known numbers, and a browser to look at its pictures in."""

import shutil

import pytest

from harness.history import History
from harness.profctl import profctl


@pytest.fixture(scope="session")
def chromium():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs Chromium and its driver")
    with pytest.importorskip("harness.outside.browser").Browser() as browser:
        yield browser


@pytest.fixture
def browser(chromium):
    """An exception or a refused fetch fails the test."""
    chromium.resize(1440, 1000)
    chromium.set_scheme("light")
    yield chromium
    assert chromium.errors() == []


@pytest.fixture
def draw(folder):
    """draw(history, "a.svg", *options) returns that file. A list of histories is merged."""

    def run(histories, name, *options, command="dump"):
        sources = []
        for i, history in enumerate(histories if isinstance(histories, list) else [histories]):
            sources += ["--dir", history.write(folder / f"{i}.profile")]
        profctl(*sources, command, "-o", folder / name, *options)
        return folder / name

    return run


@pytest.fixture
def shop():
    """20 slots at 100 Hz and 1600 samples. Each slot has 40 samples in `parse`, 10 in `copy` under
    that, 10 in the kernel and 10 in Python. From 500 ms into slot 12 until 500 ms into slot 15 the
    thread "batch" has 300 in `sort;copy`, and slots 10 to 19 lack the 10 in Python."""
    history = History("shop")
    web, other_web, batch = map(history.thread, ["web", "web", "batch"])
    serve = history.stack("libc.so", "main", "serve")
    for slot in range(20):
        history.slot()
        history.samples(history.stack("parse", under=serve), range(0, 1000, 25), web)
        history.samples(history.stack("parse", "copy", under=serve), range(5, 1000, 100), web)
        history.samples(history.stack("tcp_send_[k]", under=serve), range(7, 1000, 100), other_web)
        if slot < 10:
            history.samples(history.stack("render.py", under=serve), range(9, 1000, 100), web)
        if 12 <= slot <= 15:
            times = range(500 if slot == 12 else 0, 500 if slot == 15 else 1000, 10)
            history.samples(history.stack("libc.so", "main", "sort", "copy"), times, batch)
    return history


@pytest.fixture
def hostile():
    """A history in which each name is a function and a thread, and how each should read."""
    as_they_are = [
        "</script><script>window.hacked=1</script>",
        "<img src=x onerror=window.hacked=1>",
        "<!--<script>",
        "]]></style></title>",
        "\"a\" 'b' `${c}`",
        "&lt; &amp;amp; &#60;",
        'back\\N\\l\\"slash\\',
        "=cmd() %s%n",
        "__proto__",
        "größe 😀",
    ]
    names = {name: name for name in as_they_are}
    names |= {"\x1b[31mred\x07": "?[31mred?", "a\nb\u202e": "a?b?", "bad\udcff": "bad\ufffd"}
    history = History(host="<b>&\"'\\")
    history.slot()
    for name in names:
        history.samples(history.stack(name), range(10), history.thread(name))
    # It is valid UTF-8, but not XML.
    history.samples(history.stack("__proto__", "\uffff"), range(1))
    return history, set(names.values())
