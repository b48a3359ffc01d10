"""Headless Chromium, as a phone. BARNCOUNT_SCREENSHOTS names a folder for its steps."""

import os

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.servers import tool

_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium"), args=_QUIET)


@pytest.fixture
def page(browser, request, up):
    """It is 360 px wide, unless its parameter gives another width."""
    web, faults = up.client_env["BARNCOUNT_WEB"], []
    size = {"width": getattr(request, "param", 360), "height": 640}
    with browser.new_context(viewport=size, base_url=web, has_touch=True) as context:
        opened = context.new_page()
        opened.set_default_timeout(90_000)
        opened.on("pageerror", lambda error: faults.append(error))
        opened.on("request", lambda it: it.url.startswith((web, "data:")) or faults.append(it.url))
        opened.on("console", lambda it: "Security Policy" in it.text and faults.append(it.text))
        yield opened
    assert faults == []


def check_layout(page, name):
    page.wait_for_load_state()  # Its text can be read before its style sheet has come.
    width = page.viewport_size["width"]
    assert page.evaluate("document.documentElement.scrollWidth") <= width, name
    if folder := os.environ.get("BARNCOUNT_SCREENSHOTS"):
        page.screenshot(path=f"{folder}/{width}-{name}.png", full_page=True)


def press(page, name):
    page.get_by_role("button", name=name).click()


def type_in(page, label, text, exact=False):
    field = page.get_by_label(label, exact=exact)
    field.clear()
    field.press_sequentially(text)


def is_told(page, text):
    expect(page.get_by_role("alert")).to_contain_text(text)
    expect(page.get_by_role("alert")).to_be_in_viewport()


def sign_in(page, client, role, *farms):
    page.goto(f"/sign-in#key={client.create_key(role, farms).secret}")
    expect(page.get_by_role("link", name="Account")).to_be_visible()
