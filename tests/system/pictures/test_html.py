"""The HTML page, used with a pointer and a keyboard."""

import pytest

from harness.history import SECOND, History
from harness.profctl import profctl

pytestmark = pytest.mark.unprivileged

RIGHT = "\ue014"
# From time_axis.js.
LEFT, HEAT_TOP, HEAT_HEIGHT = 52, 128, 150


class Page:
    def __init__(self, browser, path, n_columns):
        self.browser, self.n_columns = browser, n_columns
        browser.open(path)

    def at(self, column, ms=None):
        """The middle of a bar of the timeline, or with `ms` a point of the heat map."""
        chart = self.browser.rect("#chart")
        x = chart["x"] + LEFT + (chart["width"] - LEFT) * (column + 0.5) / self.n_columns
        return x, chart["y"] + (100 if ms is None else HEAT_TOP + HEAT_HEIGHT * ms / 1000)

    def drag(self, first, last, shift=False):
        self.browser.point(self.at(first), self.at(last), press=True, shift=shift)

    def pixel(self, column, ms=None):
        script = """const canvas = document.querySelector("canvas");
            const {x, y} = canvas.getBoundingClientRect();
            const pen = canvas.getContext("2d");
            const image = pen.getImageData(arguments[0] - x, arguments[1] - y, 1, 1);
            return [...image.data.slice(0, 3)]"""
        return self.browser.run(script, *self.at(column, ms))

    def rows(self, name):
        script = """return [...document.querySelectorAll(arguments[0] + " .row")].map(
            row => [...row.querySelectorAll("bdi, .value")].map(cell => cell.textContent))"""
        return [tuple(row) for row in self.browser.run(script, f"#{name}")]

    def boxes(self):
        """Their names and colours, row by row."""
        script = """return [...document.querySelectorAll(".frame")].map(
            g => [g.querySelector("rect").y.baseVal.value / 20, g.ariaLabel, g.classList[1]])"""
        return [tuple(box) for box in self.browser.run(script)]

    def names(self, row):
        return [name for y, name, _ in self.boxes() if y == row]

    @property
    def range(self):
        return self.browser.text("#range")


@pytest.fixture
def page(draw, shop, browser):
    return Page(browser, draw(shop, "a.html"), 20)


def test_it_opens_on_the_whole_range_and_fetches_nothing(page, browser):
    assert browser.text("h1") == browser.driver.title == "shop, slots 0-19"
    assert page.range == (
        "slots 0-19 03:12:00 to 03:12:20 (20.0 s) · 1600 samples · 16.0 s of CPU time"
    )
    assert page.rows("functions")[:2] == [("parse", "50.0%", "62.5%"), ("copy", "31.3%", "31.3%")]
    assert page.names(3) == ["serve", "sort"]
    assert browser.texts("#status") == []
    assert browser.run("return performance.getEntriesByType('resource').length") == 0


def test_the_charts_show_the_burst(page, browser):
    quiet, burst = page.pixel(12, 410), page.pixel(12, 610)
    assert sum(burst) < sum(quiet) - 50
    browser.point(page.at(13))
    assert browser.texts("#tooltip b, #tooltip td") == [
        *["slot 13", "Sampled", "160.0% of a core", "1.6 s"]
    ]
    browser.set_scheme("dark")
    browser.settle()
    browser.settle()
    assert sum(page.pixel(12, 610)) > sum(page.pixel(12, 410)) + 50


def test_dragging_on_the_timeline_selects_slots(page, browser):
    page.drag(11, 4)
    assert page.range.startswith("slots 4-11 03:12:04 to 03:12:12 (8.0 s) · 540 samples")
    assert page.names(3) == ["serve"]
    browser.type(RIGHT)
    assert page.range.startswith("slots 5-12 ")
    assert page.names(3) == ["serve", "sort"]
    browser.click("#clear-range")
    assert page.range.startswith("slots 0-19 ")


def test_dragging_on_the_heat_map_selects_parts_of_a_second(page, browser):
    browser.point(page.at(12, 510), page.at(15, 490), press=True)
    assert page.range.startswith(
        "part of slots 12-15 03:12:12.500 to 03:12:15.500 (3.0 s) · 480 samples"
    )
    browser.point(page.at(12, 10), page.at(12, 490), press=True)
    assert page.names(3) == ["serve"]


def test_a_zoom_outlasts_a_change_of_range(page, browser):
    browser.click(".frame[aria-label=parse] rect")
    page.drag(13, 14)
    assert page.names(3) + page.names(4) == ["serve", "parse"]
    browser.click("#reset-zoom")
    assert page.names(3) == ["serve", "sort"]


def test_threads_filter_everything(page, browser):
    assert page.rows("threads") == [("web", "68.8%"), ("batch", "18.8%"), ("web", "12.5%")]
    browser.click("#threads .row:nth-child(2)")
    assert "· 300 samples" in page.range
    assert page.names(3) == ["sort"]
    assert page.pixel(3) == [0, 0, 0] != page.pixel(13)

    browser.click("#all-threads")
    browser.click("#by-name")
    assert page.rows("threads") == [("web", "81.3%"), ("batch", "18.8%")]
    browser.click("#threads .row")
    assert "· 1300 samples" in page.range


def test_search_shows_where_and_when(page, browser):
    browser.type("/sort")
    assert browser.text("#matched") == "18.8% · 300 samples"
    assert browser.texts(".match text") == ["sort"]
    assert page.pixel(3, 10) == page.pixel(12, 410) != page.pixel(12, 610)
    browser.type("(")
    assert browser.text("#matched") == "No match"
    browser.click("#functions .row")
    assert browser.text("#matched") == "62.5% · 1000 samples"


def test_inverted(page, browser):
    browser.click("#inverted")
    assert page.names(1) == ["parse", "copy", "tcp_send_[k]", "render.py"]
    browser.click(".frame[aria-label=copy] rect")
    assert page.names(2) == ["sort", "parse"]


@pytest.mark.parametrize("with_shift", [False, True])
def test_comparing_two_ranges(page, browser, with_shift):
    if not with_shift:
        browser.click("#compare")
    page.drag(0, 4, shift=with_shift)
    page.drag(13, 14)
    assert browser.text("#baseline").startswith("slots 0-4 ")
    assert page.rows("functions") == [
        ("copy", "+100.0%", "110.0%"),
        ("render.py", "−10.0%", "0.0%"),
    ]
    assert {(3, "sort", "grew3"), (4, "render.py", "shrank3"), (4, "parse", "same0")} < set(
        page.boxes()
    )
    browser.click("#swap")
    assert (3, "sort", "shrank3") in page.boxes()
    browser.click("#clear-baseline")
    assert page.rows("functions")[0] == ("parse", "57.1%", "71.4%")


def test_zooming_into_a_long_range_reaches_one_slot(draw, browser):
    history = History()
    history.thread("main")
    for slot in range(3600):
        history.slot()
        history.samples(history.stack("burst" if slot == 2000 else "idle"), range(1))
    page = Page(browser, draw(history, "a.html"), 3600)
    page.drag(1990, 2010)
    first, last = map(int, browser.text("#range b").removeprefix("slots ").split("-"))
    browser.click("#zoom-in")
    page.n_columns = last - first + 1
    page.drag(2000 - first, 2000 - first)
    assert page.range.startswith("slot 2000 ")
    assert page.names(1) == ["burst"]


def test_gaps_losses_and_a_clock_that_was_set_back(draw, shop, browser):
    shop.slot(active=False)
    shop.next_start_ns -= 3600 * SECOND
    shop.slot(lost=7)
    page = Page(browser, draw(shop, "a.html"), 22)
    assert browser.text(".caveat") == "7 samples lost"
    browser.point(page.at(20))
    assert "paused or waiting" in browser.texts("#tooltip td")
    browser.point(page.at(21))
    assert browser.texts("#tooltip td")[3:] == ["Lost", "7 samples", "Before it", "a gap"]
    page.drag(21, 21)
    assert page.range.startswith("slot 21 02:12:21 ")
    assert browser.text(".empty") == "No samples."


def test_a_short_slot_is_not_stretched(draw, shop, browser):
    shop.slot(ns=SECOND // 5)
    shop.samples(shop.stack("last"), range(0, 200, 10))
    page = Page(browser, draw(shop, "a.html"), 21)
    browser.point(page.at(20, 110), page.at(20, 910), press=True)
    assert "03:12:20.100 to 03:12:20.200 (100 ms) · 10 samples" in page.range


def test_hosts_are_merged_by_wall_time_and_weight(draw, shop, browser):
    other = History("shop", host="web-2", weight=3)
    other.thread("far")
    other.next_number, other.next_start_ns = 500, other.next_start_ns + 4 * SECOND + SECOND // 2
    other.slot(hz=50)
    other.samples(other.stack("elsewhere"), range(600, 1000, 20))
    page = Page(browser, draw([shop, other], "a.html"), 20)
    page.drag(4, 4)
    assert page.range.endswith("70 samples · 700 ms of CPU time")
    page.drag(5, 5)
    assert page.range.endswith("90 samples · 1.9 s of CPU time")
    assert page.rows("threads")[0] == ("far", "63.2%")


def test_waiting_time_is_weighed_by_its_length(draw, browser):
    history = History()
    history.thread("main")
    history.slot()
    history.samples(history.stack("lock"), range(1), wait_ns=600_000_000)
    history.samples(history.stack("read"), range(700, 900, 2), wait_ns=2_000_000)
    page = Page(browser, draw(history, "a.html", "--measure", "wait"), 1)
    assert page.range.endswith("101 samples · 800 ms of waiting time")
    assert page.rows("functions") == [("lock", "75.0%", "75.0%"), ("read", "25.0%", "25.0%")]


def test_the_timeline_of_wall_time_shows_each_state(draw, browser):
    history = History()
    history.thread("main")
    history.slot()
    history.samples(history.stack("work"), range(0, 200, 10))
    history.samples(history.stack("work", "runnable_[w]"), range(200, 201), wait_ns=300_000_000)
    history.samples(history.stack("take", "lock_[w]"), range(500, 501), wait_ns=500_000_000)
    page = Page(browser, draw(history, "a.html", "--measure", "wall"), 1)
    assert [name for name, *_ in page.rows("functions")] == ["take", "work"]
    assert "".join(browser.text("#states").split()) == "runningrunnableblocked"
    x, y = browser.centre("#chart")
    browser.point((x, y - 80))
    tooltip = " ".join(browser.text("#tooltip").split())
    for state, percent in [("running", 20), ("runnable", 30), ("blocked", 50)]:
        assert f"{state}{percent}.0% of a core" in tooltip


def test_names_stay_text(draw, hostile, browser):
    history, names = hostile
    page = Page(browser, draw(history, "a.html", "--ignore", "</p><script>x"), 1)
    assert set(page.names(1)) == {name for name, _ in page.rows("threads")} == names
    assert browser.text(".facts").startswith(history.host)
    assert browser.text(".caveat") == "--ignore </p><script>x"
    browser.point(browser.centre(".frame[aria-label^='<img'] rect"))
    assert browser.text("#tooltip b").startswith("<img src=x")
    assert browser.run("return [window.hacked, document.scripts.length]") == [None, 2]


def test_an_empty_page_fits_a_phone(draw, browser):
    history = History()
    history.slot()
    browser.resize(390, 800)
    browser.open(draw(history, "a.html"))
    assert browser.text(".empty") == "No samples."
    assert browser.run("return document.documentElement.scrollWidth") <= 390


@pytest.mark.matrix
def test_too_many_samples_are_refused(folder):
    history = History()
    history.thread("main")
    for _ in range(200):
        history.slot()
        history.samples(history.stack("work"), range(1000))
    sources = []
    for i in range(81):
        history.host = f"web-{i}"
        sources += ["--dir", history.write(folder / f"{i}.profile")]
    done = profctl(*sources, "dump", "-o", folder / "a.html", status=1)
    assert "more than 16 million samples" in done.stderr
    assert not (folder / "a.html").exists()
