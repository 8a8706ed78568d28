"""Headless Chromium."""

import os
import shutil
import time
from urllib.parse import urlencode

import pytest
from selenium import webdriver
from selenium.webdriver import ActionChains

from tests.support import require

_PATIENCE = 40  # seconds
_QUIET = (
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--no-proxy-server",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--window-size=1320,1000",
)


def open_browser():
    """A Selenium driver that can reach nothing but loopback."""
    binary = shutil.which("chromium") or shutil.which("chromium-browser")
    driver = shutil.which("chromedriver")
    require(binary and driver, "install Chromium (apt install chromium chromium-driver)")
    options = webdriver.ChromeOptions()
    options.binary_location = binary
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    for argument in _QUIET:
        options.add_argument(argument)
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium will not start as root otherwise
    return webdriver.Chrome(options, webdriver.ChromeService(driver))


class Page:
    """The status page in a browser. Waiting is by condition, never by the clock."""

    def __init__(self, driver):
        self.driver = driver

    def open(self, url, **choices):
        self.driver.get("about:blank")
        self.driver.get(f"{url}/#{urlencode(choices)}")
        self.wait(lambda: self.text("#state") not in ("", "connecting"))

    def run(self, script, *arguments):
        return self.driver.execute_script(script, *arguments)

    def each(self, selector, expression):
        """A JavaScript expression of `node`, for each displayed element that matches."""
        nodes = "[...document.querySelectorAll(arguments[0])].filter(n => n.checkVisibility())"
        return self.run(f"return {nodes}.map(node => {expression})", selector)

    def texts(self, selector):
        return self.each(selector, r"node.textContent.replaceAll('\u00a0', ' ')")

    def text(self, selector):
        return "\n".join(self.texts(selector))

    def find(self, selector):
        return self.wait(lambda: self.driver.find_elements("css selector", selector))[0]

    def press(self, *keys):
        ActionChains(self.driver).send_keys(*keys).perform()

    def wait(self, condition):
        deadline = time.monotonic() + _PATIENCE
        while not (result := condition()):
            assert time.monotonic() < deadline, self.text("body")
            time.sleep(0.05)
        return result

    def wait_for(self, selector, words):
        self.wait(lambda: words in self.text(selector))

    def emulate(self, width, scheme="light"):
        screen = {"width": width, "height": 900, "deviceScaleFactor": 1, "mobile": width < 500}
        self.driver.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", screen)
        features = [{"name": "prefers-color-scheme", "value": scheme}]
        self.driver.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})


@pytest.fixture(scope="module")
def browser():
    with open_browser() as driver:
        yield driver
