"""A page of made-up blocks, as a reader uses it in a browser."""

import re
from base64 import b64decode
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from PIL import Image

from retinaflow.io.ledger import Outputs
from retinaflow.report.blocks import Gallery, Plot, Section, Table, new_figure
from retinaflow.report.drawing import draw
from retinaflow.report.page import MAILABLE_BYTES, Page

pytest_plugins = ["support.browser"]

A4_WITHIN_MARGINS_PX = 642
WIDE = pd.DataFrame(
    {"name": [f"row{n}" for n in range(60)], "long": "W" * 90}
    | {f"measurement_{n}": np.arange(60) + 1000.0 * n for n in range(30)}
)


def noise(side, seed=0):
    return np.random.default_rng(seed).integers(256, size=(side, side), dtype=np.uint8)


def write(folder, blocks):
    page = Page(outputs := Outputs(), folder)
    page.add("One", [draw(Section("All", blocks), aliases={})])
    page.add("Two", [draw(Section("More", ["Text."]), aliases={})])
    page.write(folder / "page.html", "base.html", title="Made up")
    for path, content in outputs.files.items():
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content)
    return folder / "page.html"


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    figure, axes = new_figure(3, 2)
    axes.plot([0, 1])
    pictures = [(f"<b>{n}</b> & µ", noise(600, n)) for n in range(3)]
    blocks = [
        Table("wide", "Wide.", WIDE, shown=5),
        Table("narrower", "Not so wide.", WIDE.iloc[:5, 2:9]),
        Plot("line", "A line.", figure),
        Gallery("noise", "Noise.", pictures),
        Gallery("frames", "Frames.", pictures, stepped=True),
    ]
    return write(tmp_path_factory.mktemp("page"), blocks)


@pytest.fixture
def page(browser_page, file):
    browser_page.goto(file.as_uri())
    return browser_page


def test_a_picture_enlarges_with_all_its_pixels(page):
    page.locator(".pictures img").first.click()
    large = page.locator("#viewer img")
    assert large.bounding_box()["height"] > 600
    assert large.evaluate("image => image.decode().then(() => image.naturalWidth)") == 600
    page.keyboard.press("ArrowLeft")
    assert page.inner_text("#viewer p") == "<b>2</b> & µ"
    page.keyboard.press("Escape")
    assert not large.is_visible()
    page.locator(".plot img").press("Enter")
    assert large.is_visible()


def test_downloads_are_the_whole_files(page, file):
    def download(name):
        with page.expect_download() as started:
            page.click(f"a[download='{name}']")
        assert started.value.suggested_filename == name
        return started.value.path().read_bytes()

    assert pd.read_csv(BytesIO(download("wide.csv"))).equals(WIDE)
    for name in ("line.svg", "noise.svg"):
        assert download(name) == (file.parent / "figures" / name).read_bytes()
    assert Image.open(BytesIO(download("line.png"))).size == (3 * 600, 2 * 600)
    assert np.std(Image.open(BytesIO(download("noise.png"))).convert("L").crop((0, 0, 99, 99))) > 20


def test_every_column_of_a_wide_table_prints(page):
    assert page.locator("table:visible").count() == 2
    page.emulate_media(media="print")
    page.set_viewport_size({"width": A4_WITHIN_MARGINS_PX, "height": 900})
    assert page.evaluate("document.documentElement.scrollWidth") == A4_WITHIN_MARGINS_PX
    parts = page.locator(".table").first.locator("table:visible").all()
    headings = [part.locator("th").all_inner_texts() for part in parts]
    assert {part[0] for part in headings} == {"name"}
    assert [name.replace(" ", "_") for part in headings for name in part[1:]] == list(WIDE)[1:]


def test_a_slider_and_its_frame_agree_after_back(page):
    page.locator("input").fill("2")
    assert page.inner_text(".stepped .pictures").startswith("<b>2")
    page.goto("about:blank")
    page.go_back()
    page.wait_for_timeout(200)  # a browser restores a form after the page has loaded
    assert page.inner_text(".stepped .pictures").startswith(f"<b>{page.input_value('input')}")


def test_the_dark_theme_is_for_the_screen_alone(page):
    def ink():
        return int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).color"))[0])

    light = ink()
    page.emulate_media(color_scheme="dark")
    assert ink() > 200 > light
    page.emulate_media(media="print")
    assert ink() == light


def test_pictures_shrink_to_keep_a_page_mailable(tmp_path):
    html = write(tmp_path, [Gallery("many", "", [("", noise(1024))] * 16)]).read_text()
    assert len(html) <= MAILABLE_BYTES
    first = re.search(r"image/jpeg;base64,([^\"]*)", html)[1]
    assert Image.open(BytesIO(b64decode(first))).size == (768, 768)
