"""The pictures of a real recording."""

import re


def test_every_picture_has_the_samples_of_the_folded_stacks(recording, folder, browser):
    stacks = recording.finish("app")
    for name in ("a.svg", "a.html", "a.dot"):
        recording.ctl("dump", "app", "--slots", "0-", "-o", folder / name)
        assert f" {stacks.total} samples" in (folder / name).read_text()

    for name in ("a.svg", "a.html"):
        browser.open(folder / name)
        browser.type("/^hot$")
        assert browser.text("#matched").endswith(f" {stacks.count('hot')} samples")
        browser.point(browser.centre(".frame[aria-label=hot] rect"))
        assert re.fullmatch(r"native · .*busy", browser.text("#tooltip small"))
