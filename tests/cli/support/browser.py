"""Opens reports in headless Chromium. A test module imports the fixture `open_report`."""

import atexit
import functools
import shutil

import pytest


@functools.cache
def chromium():
    """The one browser of the session, however many modules import the fixture."""
    api = pytest.importorskip("playwright.sync_api", reason="needs the Python package playwright")
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("needs chromium")
    playwright = api.sync_playwright().start()
    atexit.register(playwright.stop)
    return playwright.chromium.launch(executable_path=program)


@pytest.fixture
def open_report():
    """Gives the page of a file. A console message, error, dialog or request fails the test."""
    browser = chromium()
    pages = []
    problems = []

    def open_page(path, scheme="light"):
        address = path.resolve().as_uri()
        page = browser.new_page(viewport={"width": 1200, "height": 900}, color_scheme=scheme)
        pages.append(page)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("dialog", lambda dialog: (problems.append(dialog.message), dialog.dismiss()))
        page.on("request", lambda sent: sent.url == address or problems.append(sent.url))
        page.goto(address)
        assert not problems
        return page

    yield open_page
    for page in pages:
        page.close()
    assert not problems
