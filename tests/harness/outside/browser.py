"""Headless Chromium, driven through Selenium with a real pointer and keyboard."""

# Selenium is annotated only in part.
# mypy: allow-untyped-calls

import os
import shutil
from pathlib import Path
from typing import Any

from selenium import webdriver

from harness.waiting import TIMEOUT_S

FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--no-first-run",
    # It opens our files, and has no business on the network.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
]
# Answers after the first painted frame in which the picture has nothing left to draw.
SETTLE = """
    const answer = arguments[0];
    (function check() {
        const isIdle = document.querySelector(".ready:not(:has([aria-busy=true]))");
        requestAnimationFrame(isIdle ? () => setTimeout(() => answer(performance.now())) : check);
    })();
"""

Point = tuple[float, float]


class Browser:
    def __init__(self) -> None:
        options = webdriver.ChromeOptions()
        options.binary_location = shutil.which("chromium") or "chromium"
        # Chromium's own sandbox refuses to start as root.
        for flag in FLAGS + ["--no-sandbox"] * (os.geteuid() == 0):
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
        service = webdriver.chrome.service.Service(shutil.which("chromedriver") or "chromedriver")
        self.driver = webdriver.Chrome(service=service, options=options)
        self.driver.set_script_timeout(TIMEOUT_S)
        self.resize(1440, 1000)

    def __enter__(self) -> "Browser":
        return self

    def __exit__(self, *exception: object) -> None:
        self.driver.quit()

    def resize(self, width: int, height: int) -> None:
        size = {"width": width, "height": height, "deviceScaleFactor": 1, "mobile": False}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", size)

    def set_scheme(self, scheme: str) -> None:
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})

    def run(self, script: str, *arguments: object) -> Any:
        return self.driver.execute_script(script, *arguments)

    def errors(self) -> list[str]:
        """What the console has been told since the last call: exceptions and refused fetches."""
        return [entry["message"] for entry in self.driver.get_log("browser")]

    def settle(self) -> float:
        """Waits for the picture to be drawn. Returns the seconds since it was asked for."""
        return float(self.driver.execute_async_script(SETTLE)) / 1000

    def open(self, path: Path) -> float:
        self.driver.get(path.as_uri())
        assert not (errors := self.errors()), errors
        return self.settle()

    def texts(self, selector: str) -> list[str]:
        """Of those elements that are visible."""
        script = """return [...document.querySelectorAll(arguments[0])]
            .filter(e => e.checkVisibility()).map(e => e.textContent)"""
        return list(self.run(script, selector))

    def text(self, selector: str) -> str:
        (only,) = self.texts(selector)
        return only

    def rect(self, selector: str) -> dict[str, float]:
        script = "return document.querySelector(arguments[0]).getBoundingClientRect().toJSON()"
        return dict(self.run(script, selector))

    def centre(self, selector: str) -> Point:
        rect = self.rect(selector)
        return rect["x"] + rect["width"] / 2, rect["y"] + rect["height"] / 2

    def point(self, *points: Point, press: bool = False, shift: bool = False) -> None:
        """Moves the pointer through the points, with its button down or not."""
        actions = webdriver.ActionChains(self.driver, duration=0)
        if shift:
            actions.key_down(webdriver.Keys.SHIFT)
        for i, (x, y) in enumerate(points):
            actions.w3c_actions.pointer_action.move_to_location(round(x), round(y))
            actions.w3c_actions.key_action.pause()
            if press and i == 0:
                actions.click_and_hold()
        if press:
            actions.release()
        if shift:
            actions.key_up(webdriver.Keys.SHIFT)
        actions.perform()
        self.settle()

    def click(self, selector: str) -> None:
        self.point(self.centre(selector), press=True)

    def type(self, keys: str) -> None:
        """Into whatever has the focus."""
        webdriver.ActionChains(self.driver).send_keys(keys).perform()
        self.settle()
