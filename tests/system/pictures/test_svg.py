"""The flame graph, as a still picture and in a browser."""

import re
import shutil
from xml.etree import ElementTree

import pytest

from harness.history import History
from harness.profctl import run

pytestmark = pytest.mark.unprivileged

ESCAPE = "\ue00c"
DRAWN = """return [...document.querySelectorAll("#frames .frame")].map(g =>
    [g.classList[1], +g.querySelector("rect").getAttribute("x"),
     +g.querySelector("rect").getAttribute("y"), g.querySelector("text")?.textContent])"""


def still_boxes(path):
    """By title, as a viewer that runs no script has them."""
    groups = ElementTree.parse(path).iterfind(".//{*}g[@id='frames']/{*}g")
    return {
        g.findtext("{*}title"): {
            "colour": g.get("class").split()[1],
            "label": g.findtext("{*}text"),
            **{key: float(value) for key, value in g.find("{*}rect").items()},
        }
        for g in groups
    }


def frame(name):
    return f".frame[aria-label='{name}'] rect"


def diff(draw, history):
    return draw(history, "diff.svg", "--baseline", "0-4", "--slots", "13-14", command="diff")


def test_boxes_have_their_share_of_the_width_and_the_colour_of_their_kind(draw, shop):
    boxes = still_boxes(draw(shop, "a.svg"))
    expected = {
        "all (1600 samples, 100.0%)": ("marker", 1600),
        "[libc.so+0x0] (1600 samples, 100.0%)": ("native", 1600),
        "parse (1000 samples, 62.5%)": ("jit", 1000),
        "tcp_send_[k] (200 samples, 12.5%)": ("kernel", 200),
        "render.py (100 samples, 6.2%)": ("python", 100),
    }
    for title, (kind, n_samples) in expected.items():
        assert boxes[title]["colour"][:-1] == kind
        assert boxes[title]["width"] == pytest.approx(1160 * n_samples / 1600 - 1)


def test_a_converter_renders_it(draw, shop):
    if not shutil.which("rsvg-convert"):
        pytest.skip("needs rsvg-convert")
    rendered = run("rsvg-convert", "--format", "svg", draw(shop, "a.svg")).stdout
    fills = re.findall(r"rgb\(([\d.]+)%, ?([\d.]+)%, ?([\d.]+)%\)", rendered)
    colours = {bytes(round(float(part) * 2.55) for part in fill).hex() for fill in fills}
    # The paper, the grey of "all", and the kernel's violet in the legend.
    assert colours > {"ffffff", "d3d6dd", "cfb1f1"}


def test_a_diff_is_red_and_blue_by_time_a_second(draw, shop):
    path = diff(draw, shop)
    colours = {title: box["colour"] for title, box in still_boxes(path).items()}
    assert colours["sort (from 0.0% to 100.0% of a core)"] == "grew3"
    assert colours["main (from 70.0% to 160.0% of a core)"] == "grew1"
    assert colours["render.py (from 10.0% to 0.0% of a core)"] == "shrank3"
    assert colours["parse (from 50.0% to 50.0% of a core, within noise)"] == "same0"
    assert colours["serve (from 70.0% to 60.0% of a core, within noise)"] == "same0"
    assert "shop, slots 13-14 against slots 0-4" in path.read_text()


@pytest.mark.parametrize("is_diff", [False, True])
def test_the_script_draws_what_the_still_picture_shows(draw, shop, browser, is_diff):
    shop.samples(shop.stack("outer::inner::Widget<a::b>::paint"), range(100))
    path = diff(draw, shop) if is_diff else draw(shop, "a.svg")
    browser.resize(1200, 800)
    browser.open(path)
    drawn = sorted((c, round(x), y, label) for c, x, y, label in browser.run(DRAWN))
    still = still_boxes(path).values()
    assert drawn == sorted((b["colour"], round(b["x"]), b["y"], b["label"]) for b in still)
    assert is_diff or "…Widget…" in [box["label"] for box in still]


def test_tooltip_zoom_and_search(draw, shop, browser):
    browser.open(draw(shop, "a.svg"))
    browser.point(browser.centre(frame("parse")))
    assert browser.texts("#tooltip b, #tooltip td") == [
        *["parse", "Total", "62.5%", "10.0 s", "1000 samples"],
        *["Self", "50.0%", "8.0 s"],
    ]

    full_width = browser.rect(frame("all"))["width"]
    browser.click(frame("sort"))
    assert browser.rect(frame("copy"))["width"] == full_width
    assert "parse" not in browser.texts(".frame text")
    browser.type(ESCAPE)
    assert "parse" in browser.texts(".frame text")

    # A sample that matches twice counts once.
    browser.type("/^(sort|COPY)$")
    assert browser.text("#matched") == "31.3% · 500 samples"
    assert sorted(browser.texts(".match text")) == ["copy", "copy", "sort"]


def test_names_stay_text(draw, hostile, browser):
    history, names = hostile
    path = draw(history, "a.svg")
    assert {title.rsplit(" (", 1)[0] for title in still_boxes(path)} > names
    browser.open(path)
    labels = "return [...document.querySelectorAll('.frame')].map(g => g.ariaLabel)"
    assert set(browser.run(labels)) > names
    assert browser.run("return window.hacked") is None


def test_no_samples_and_a_deep_stack(draw, browser):
    history = History()
    history.thread("main")
    history.slot()
    browser.open(draw(history, "empty.svg"))
    assert browser.text(".empty") == "No samples."

    history.samples(history.stack(*["recurse"] * 1024), range(10))
    browser.open(draw(history, "deep.svg"))
    assert browser.texts(".frame text").count("recurse") == 1024
