"""Opening a page in headless Chromium."""

import shutil
from contextlib import contextmanager

import pytest


@contextmanager
def opened(file):
    """The page must log no error, and load nothing but itself."""
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        page, faults = browser.new_page(viewport={"width": 1320, "height": 900}), []
        page.on("pageerror", faults.append)
        page.on("console", lambda message: message.type == "error" and faults.append(message.text))
        page.on("request", lambda request: request.url != file.as_uri() and faults.append(request.url))
        page.goto(file.as_uri())
        yield page
        assert faults == []
