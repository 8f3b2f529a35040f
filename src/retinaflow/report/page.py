"""From sections to one offline page, and to a file for each of its tables and figures."""

import re
import textwrap
import warnings
from base64 import b64encode
from dataclasses import dataclass, field
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from retinaflow.io.ledger import Outputs
from retinaflow.io.tables import csv_bytes
from retinaflow.report.blocks import Block, Gallery, Plot, Section, Table
from retinaflow.report.images import jpegs_within, to_image
from retinaflow.report.table_layout import has_long_word, lay_out

MAILABLE_BYTES = 10_000_000  # mail adds a third, and many servers refuse 20 MB
PAGE_PX, GAP_PX = 872, 8  # as in style.css
LABEL_LETTER_PX = 5.5  # in a gallery's SVG file

TEMPLATES = Environment(
    loader=PackageLoader("retinaflow.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.tests["long_worded"] = has_long_word


@dataclass
class Picture:
    """One of a gallery's. It gets its `source` once the page knows how much room is left."""

    label: str
    image: Image.Image
    source: str = ""


@dataclass
class Page:
    """Collects chapters, and adds their tables and figures to `outputs`, under `folder`."""

    outputs: Outputs
    folder: Path
    aliases: dict[str, dict[str, str]] = field(default_factory=dict)
    chapters: list[dict[str, Any]] = field(default_factory=list)
    saved: list[Path] = field(default_factory=list)
    galleries: dict[Path, tuple[Gallery, list[Picture]]] = field(default_factory=dict)

    def add(self, title: str, sections: list[Section], prefix: str = "") -> None:
        rendered = []
        for section in sections:
            blocks = filter(None, (self._render(block, prefix) for block in section.blocks))
            runs = [(kind, list(run)) for kind, run in groupby(blocks, lambda b: b["kind"])]
            if runs:
                rendered.append({"title": section.title, "runs": runs})
        if rendered:
            self.chapters.append({"title": title, "sections": rendered})

    def write(self, path: Path, template: str, **values: object) -> None:
        def html() -> bytes:
            return TEMPLATES.get_template(template).render(values, chapters=self.chapters).encode()

        pictures = [picture for _, own in self.galleries.values() for picture in own]
        room = (MAILABLE_BYTES - len(html())) * 3 // 4  # base64 adds a third
        jpegs = jpegs_within([picture.image for picture in pictures], room)
        for picture, jpeg in zip(pictures, jpegs, strict=True):
            picture.source = _data_uri("image/jpeg", jpeg)
        for file, (gallery, own) in self.galleries.items():
            self.outputs.add(file, _gallery_svg(gallery, own).encode())
        self.outputs.add(path, html())

    def _file(self, kind: str, name: str, suffix: str) -> Path:
        stem, number = re.sub(r"[^\w.-]+", "_", name), 1
        while (
            file := self.folder / kind / f"{stem}{f'_{number}' if number > 1 else ''}{suffix}"
        ) in self.saved:
            number += 1
        self.saved.append(file)
        return file

    def _render(self, block: Block, prefix: str) -> dict[str, Any] | None:
        if isinstance(block, str):
            return {"kind": "text", "text": block}
        if isinstance(block, Table):
            return self._table(block, prefix) if len(block.frame) else None
        if isinstance(block, Plot):
            return self._plot(block, prefix)
        if isinstance(block, Gallery):
            return self._gallery(block, prefix) if block.pictures else None
        return {"kind": type(block).__name__.lower(), "text": block.text}

    def _table(self, table: Table, prefix: str) -> dict[str, Any]:
        named = {
            key: table.frame[key].map(to) for key, to in self.aliases.items() if key in table.frame
        }
        frame = table.frame.assign(**named)
        file, content = self._file("tables", prefix + table.name, ".csv"), csv_bytes(frame)
        self.outputs.add(file, content)
        return {
            "kind": "table",
            "caption": table.caption,
            "layout": lay_out(frame.head(table.shown)),
            "rows": len(frame),
            "file": file.name,
            "source": _data_uri("text/csv;charset=utf-8", content),
        }

    def _plot(self, plot: Plot, prefix: str) -> dict[str, Any]:
        with warnings.catch_warnings(action="ignore"):  # the reader's fonts draw the text
            plot.figure.savefig(svg := BytesIO(), format="svg", dpi=200, metadata={"Date": None})
        file = self._file("figures", prefix + plot.name, ".svg")
        self.outputs.add(file, svg.getvalue())
        return {
            "kind": "plot",
            "caption": plot.caption,
            "inches": plot.figure.get_figwidth(),
            "file": file.name,
            "source": _data_uri("image/svg+xml", svg.getvalue()),
        }

    def _gallery(self, gallery: Gallery, prefix: str) -> dict[str, Any]:
        pictures = [Picture(label, to_image(pixels)) for label, pixels in gallery.pictures]
        file = self._file("figures", prefix + gallery.name, ".svg")
        self.galleries[file] = gallery, pictures
        return {
            "kind": "gallery",
            "caption": gallery.caption,
            "stepped": gallery.stepped,
            "across": _across(gallery),
            "pictures": pictures,
            "file": file.name,
            # The page holds each picture once: its script puts them into this when it is saved.
            "empty_svg": _gallery_svg(gallery, pictures),
        }


def _across(gallery: Gallery) -> int:
    return max((PAGE_PX + GAP_PX) // (gallery.width + GAP_PX), 1)


def _gallery_svg(gallery: Gallery, pictures: list[Picture]) -> str:
    width, letters = gallery.width, int(gallery.width / LABEL_LETTER_PX)
    cells = [
        (
            picture.source,
            round(width * picture.image.height / picture.image.width),
            [part for line in picture.label.splitlines() for part in textwrap.wrap(line, letters)],
        )
        for picture in pictures
    ]
    across = min(_across(gallery), len(cells))
    return TEMPLATES.get_template("gallery.svg").render(cells=cells, width=width, across=across)


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
