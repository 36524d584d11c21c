"""A site of synthetic jobs, in Chromium. Run as a program, it makes the dashboard's picture."""

import sys
import tempfile
import time
from itertools import islice
from typing import Iterable

from selenium.webdriver import Keys

from tests.browser.driver import Browser
from tests.site import synthetic
from tests.site.serving import Server, make_token

MOST_ENTRIES = 500


class Site:
    """A server with a database of its own."""

    def __init__(self, folder: str) -> None:
        self.database = f"{tempfile.mkdtemp(dir=folder)}/site.db"
        self.admin = make_token(self.database, "admin", "synthetic-data")
        self.uploader = make_token(self.database, "upload", "test")
        self.server = Server(self.database, "--user-header", "X-Remote-User")
        self.url = f"{self.server.url}/"

    def upload(self, entries: Iterable[bytes]) -> None:
        remaining = iter(entries)
        while batch := b"".join(islice(remaining, MOST_ENTRIES)):
            reply = self.server.request("POST", "/api/v1/jobs", batch, self.uploader)
            assert {each["status"] for each in reply.json["results"]} == {"stored"}, reply.body


def settle(browser: Browser) -> None:
    browser.find('.content[aria-busy="false"]')


def sign_in(browser: Browser, token: str) -> None:
    browser.find("[name=token]").send_keys(token, Keys.ENTER)
    browser.find(".content:not(:has(.sign-in))")
    settle(browser)


def make_picture(path: str) -> None:
    with tempfile.TemporaryDirectory() as folder, Browser() as browser:
        site = Site(folder)
        try:
            site.upload(synthetic.site(4000, users=40, days=30, profiled=0.85, end=time.time()))
            browser.open(site.url)
            browser.emulate(width=1120)
            sign_in(browser, site.admin)
            browser.run("document.querySelector('h1').append(' (synthetic data)')")
            browser.screenshot(path, down_to=".hours")
        finally:
            site.server.stop()


if __name__ == "__main__":
    make_picture(sys.argv[1])
