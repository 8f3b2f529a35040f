"""A project under review: its server as a user starts it, and its page in a browser."""

import re
from contextlib import contextmanager

from support.tiny import RETINAFLOW


@contextmanager
def serving(project):
    """The printed address. The server is killed afterwards, with no chance to tidy up."""
    with project.start(*RETINAFLOW, "review", "--no-browser") as server:
        try:
            printed = server.stdout.readline()
            address = re.search(r"http://\S+", printed)
            assert address, printed + server.stdout.read()
            yield address[0]
        finally:
            server.kill()


class Reviewer:
    """Uses the page with keys and pointer. Points are in the picture's pixels."""

    def __init__(self, browser, address):
        self.page, self.address = browser.new_page(), address
        self.errors = []
        self.page.on("pageerror", lambda error: self.errors.append(error))
        self.page.set_default_timeout(120_000)
        self.page.goto(address)
        self.page.wait_for_selector("#cases [aria-current]")
        self.settle()

    def settle(self):
        self.page.wait_for_selector("body:not(.loading):not(.measuring)")
        assert self.errors == []

    def press(self, key):
        self.page.keyboard.press(key)
        self.settle()

    def open(self, name, study):
        self.page.locator("#cases li", has_text=name).filter(has_text=study).first.click()
        self.settle()
        number = self.page.evaluate(
            "[...document.querySelectorAll('#cases li')].findIndex((each) => each.ariaCurrent)"
        )
        view = self.page.request.get(f"{self.address}cases/{number}").json()
        self.picture = view["pictures"][view["first"]]
        self.overlays = self.page.request.get(
            f"{self.address}cases/{number}/pictures/{view['first']}"
        ).json()

    def _on_screen(self, x, y):
        box, picture = self.page.locator("#drawing").bounding_box(), self.picture
        width, height = picture["width"], picture["height"] * picture["aspect"]
        zoom = min(box["width"] / width, box["height"] / height)
        return (
            box["x"] + box["width"] / 2 + zoom * (x + 0.5 - width / 2),
            box["y"] + box["height"] / 2 + zoom * ((y + 0.5) * picture["aspect"] - height / 2),
        )

    def click(self, tool, *points):
        self.press(tool)
        for point in points:
            self.page.mouse.click(*self._on_screen(*point))
        self.press("Enter")

    def drag(self, tool, *points):
        self.press(tool)
        self.page.mouse.move(*self._on_screen(*points[0]))
        self.page.mouse.down()
        for point in points[1:]:
            self.page.mouse.move(*self._on_screen(*point), steps=4)
        self.page.mouse.up()
        self.settle()

    def text(self, selector):
        return self.page.locator(selector).inner_text()

    def value(self, name):
        row = self.page.locator("#values tr", has_text=name.replace("_", " ")).first
        return float(row.locator("td").last.inner_text().split("→")[-1])
