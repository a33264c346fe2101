import subprocess
import sys

import pytest
from gradio_client import Client
from playwright.sync_api import expect


@pytest.fixture(scope="module")
def address(extractor):
    command = [sys.executable, "-u", "-m", "simpletag", "demo"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield next(line for line in server.stdout if "http://" in line).split()[-1]
        finally:
            server.kill()


def test_the_api_is_on_loopback(address, extractor):
    assert address.startswith("http://127.0.0.1:")
    client = Client(address, analytics_enabled=False)
    assert client.config["analytics_enabled"] is False
    assert client.predict("The pizza was great.", api_name="/extract") == extractor(
        "The pizza was great."
    )


def test_the_page_highlights_spans_and_keeps_text_as_text(address, page):
    page.goto(address)
    highlighted = page.get_by_test_id("highlighted-text").or_(page.locator(".textfield"))
    expect(highlighted.first).to_contain_text("ambience", timeout=60_000)
    page.get_by_label("Review").fill("The hinge is terrible. <img src=x onerror='window.ran=1'>")
    page.get_by_role("button", name="Find opinions").click()
    expect(highlighted.first).to_contain_text("<img src=x", timeout=60_000)
    expect(highlighted.first).to_contain_text("negative")
    assert page.evaluate("window.ran") is None
