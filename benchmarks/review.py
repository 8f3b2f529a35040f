"""How soon the review page lists 3,000 generated eyes, and shows the next one.

python benchmarks/review.py FOLDER [--picture docs/review.png]
"""

import argparse
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image
from playwright.sync_api import Browser, Page, sync_playwright

from retinaflow.demo import oct, octa

EYES, DIFFERENT, ACCEPTED = 3000, 30, 40
LOOKING_MS = 1000  # 200 eyes in ten minutes would allow three times that
SETTLED = "body:not(.loading):not(.measuring):has(#cases [aria-current])"
# From the key to the frame in which the next scan is drawn, timed in the page.
ACCEPT = """async () => {
  const began = performance.now();
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "a", bubbles: true }));
  do await new Promise(requestAnimationFrame); while (document.body.classList.contains("loading"));
  await new Promise(requestAnimationFrame);
  return performance.now() - began;
}"""


def write_project(folder: Path, method: str) -> None:
    """Each eye is a file of its own, although only some are different."""
    rng = np.random.default_rng(0)
    folder.mkdir(parents=True)
    for number in range(EYES):
        if number >= DIFFERENT:
            shutil.copy(folder / f"{number % DIFFERENT}.png", folder / f"{number}.png")
        elif method == "oct_layers":
            pixels = oct.generate_eye(rng, "DME", (1, 496, 512)).bscans[0]
            Image.fromarray(pixels).save(folder / f"{number}.png")
        else:
            Image.fromarray(octa.traced_eye("mild", number, 304)[0]).save(folder / f"{number}.png")
    rows = [{"sample": f"e{n}", "patient": f"p{n}", "path": f"{n}.png"} for n in range(EYES)]
    pd.DataFrame(rows).to_csv(folder / "samples.csv", index=False)
    write_config(folder, method)


def write_config(folder: Path, method: str) -> None:
    study = f"{{method: {method}, samples: samples.csv, tasks: {{}}}}"
    (folder / "config.yaml").write_text(f"studies: {{macula: {study}}}\n")


@contextmanager
def reviewing(browser: Browser, folder: Path) -> Iterator[tuple[Page, str]]:
    command = [Path(sys.executable).with_name("retinaflow"), "review", folder, "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            page = browser.new_page(viewport={"width": 1400, "height": 800})
            yield page, re.search(r"http://\S+", server.stdout.readline())[0]
        finally:
            server.kill()


def time_page(browser: Browser, folder: Path) -> dict[str, float]:
    began = time.perf_counter()
    with reviewing(browser, folder) as (page, address):
        served = time.perf_counter()
        page.goto(address)
        page.wait_for_selector("#cases [aria-current]")
        listed = time.perf_counter()
        page.wait_for_selector(SETTLED)
        first, waits = time.perf_counter(), []
        for _ in range(ACCEPTED):
            page.wait_for_timeout(LOOKING_MS)
            waits.append(page.evaluate(ACCEPT))
    return {
        "command to list, s": listed - began,
        "address to list, s": listed - served,
        "list to first scan, s": first - listed,
        "next scan, median ms": np.median(waits),
        "next scan, longest ms": max(waits),
    }


def take_picture(browser: Browser, folder: Path, picture: Path) -> None:
    folder.mkdir()
    oct.write_study(folder, patients=5, shape=(25, 320, 512))
    write_config(folder, "oct_layers")
    with reviewing(browser, folder) as (page, address):
        page.goto(address)
        for name in ("eye003", "eye007", "eye008"):
            page.get_by_text(name).first.click()
            page.wait_for_selector(SETTLED)
            if name != "eye008":
                page.evaluate(ACCEPT)
        page.wait_for_timeout(LOOKING_MS)
        page.screenshot(path=picture)
    Image.open(picture).quantize(256, Image.Quantize.FASTOCTREE).save(picture, optimize=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new folder, for the generated eyes")
    parser.add_argument("--picture", type=Path, help="only take the manual's picture")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        if arguments.picture:
            take_picture(browser, arguments.folder / "volumes", arguments.picture)
            return
        times = {}
        for method in ("oct_layers", "octa_rings"):
            write_project(arguments.folder / method, method)
            times[method] = time_page(browser, arguments.folder / method)
    print(pd.DataFrame(times).round(2))


if __name__ == "__main__":
    main()
