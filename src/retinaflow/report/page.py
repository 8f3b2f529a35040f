"""From drawn sections to one offline page, and to a file for each of its tables and figures."""

import re
import textwrap
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from retinaflow.io.ledger import Outputs
from retinaflow.report.drawing import DrawnBlock, DrawnGallery, DrawnPlot, DrawnSection, DrawnTable
from retinaflow.report.images import jpegs_within, size_of
from retinaflow.report.table_layout import has_long_word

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
    jpeg: bytes
    source: str = ""


@dataclass
class Page:
    """Collects chapters, and adds their tables and figures to `outputs`, under `folder`."""

    outputs: Outputs
    folder: Path
    chapters: list[dict[str, Any]] = field(default_factory=list)
    saved: list[Path] = field(default_factory=list)
    galleries: dict[Path, tuple[DrawnGallery, list[Picture]]] = field(default_factory=dict)

    def add(self, title: str, sections: Iterable[DrawnSection], prefix: str = "") -> None:
        """A chapter, unless all its sections are empty. `prefix` begins the names of its files."""
        rendered = []
        for section in sections:
            blocks = (vars(block) | self._files_of(block, prefix) for block in section.blocks)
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
        jpegs = jpegs_within([picture.jpeg for picture in pictures], room)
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

    def _files_of(self, block: DrawnBlock, prefix: str) -> dict[str, Any]:
        """Save the block, and say how the page holds it and under which name it offers it."""
        match block:
            case DrawnTable():
                file = self._file("tables", prefix + block.name, ".csv")
                self.outputs.add(file, block.csv)
                return {"file": file.name, "source": _data_uri("text/csv;charset=utf-8", block.csv)}
            case DrawnPlot():
                file = self._file("figures", prefix + block.name, ".svg")
                self.outputs.add(file, block.svg)
                return {"file": file.name, "source": _data_uri("image/svg+xml", block.svg)}
            case DrawnGallery():
                return self._gallery(block, self._file("figures", prefix + block.name, ".svg"))
        return {}

    def _gallery(self, gallery: DrawnGallery, file: Path) -> dict[str, Any]:
        pictures = [Picture(label, jpeg) for label, jpeg in gallery.jpegs]
        self.galleries[file] = gallery, pictures
        return {
            "across": _across(gallery),
            "pictures": pictures,
            "file": file.name,
            # The page holds each picture once: its script puts them into this when it is saved.
            "empty_svg": _gallery_svg(gallery, pictures),
        }


def _across(gallery: DrawnGallery) -> int:
    return max((PAGE_PX + GAP_PX) // (gallery.width + GAP_PX), 1)


def _gallery_svg(gallery: DrawnGallery, pictures: list[Picture]) -> str:
    width, letters = gallery.width, int(gallery.width / LABEL_LETTER_PX)
    cells = []
    for picture in pictures:
        own_width, own_height = size_of(picture.jpeg)
        lines = picture.label.splitlines()
        wrapped = [part for line in lines for part in textwrap.wrap(line, letters)]
        cells.append((picture.source, round(width * own_height / own_width), wrapped))
    across = min(_across(gallery), len(cells))
    return TEMPLATES.get_template("gallery.svg").render(cells=cells, width=width, across=across)


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
