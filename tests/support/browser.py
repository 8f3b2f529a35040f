"""Fixtures for looking at pages in Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def browser_page(browser):
    """An offline tab. The test fails if a page logs anything, opens an alert or asks for a file."""
    page, events = browser.new_page(offline=True), []
    for kind in ("console", "pageerror", "dialog", "requestfailed"):
        page.on(kind, lambda event: events.append(event))
    yield page
    page.close()
    assert events == []
