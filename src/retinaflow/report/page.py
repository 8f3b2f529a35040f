"""From sections to one offline page, and to a file for each of its tables and figures."""

import re
import warnings
from base64 import b64encode
from dataclasses import dataclass, field
from io import BytesIO
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from retinaflow.io.ledger import Outputs
from retinaflow.report.blocks import Block, Gallery, Plot, Section, Table

TEMPLATES = Environment(
    loader=PackageLoader("retinaflow.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@dataclass
class Page:
    """Collects chapters, and adds their tables and figures to `outputs`, under `folder`."""

    outputs: Outputs
    folder: Path
    aliases: dict[str, dict[str, str]] = field(default_factory=dict)
    chapters: list[dict[str, Any]] = field(default_factory=list)
    saved: list[str] = field(default_factory=list)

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
        html = TEMPLATES.get_template(template).render(chapters=self.chapters, **values)
        self.outputs.add(path, html.encode())

    def _file(self, kind: str, name: str, suffix: str) -> Path:
        stem, number = re.sub(r"[^\w.-]+", "_", name), 1
        while (
            relative := f"{kind}/{stem}{f'_{number}' if number > 1 else ''}{suffix}"
        ) in self.saved:
            number += 1
        self.saved.append(relative)
        return self.folder / relative

    def _render(self, block: Block, prefix: str) -> dict[str, Any] | None:
        if isinstance(block, str):
            return {"kind": "text", "text": block}
        if isinstance(block, Table):
            return self._table(block, prefix) if len(block.frame) else None
        if isinstance(block, Plot):
            with warnings.catch_warnings(action="ignore"):  # the reader's fonts draw the text
                block.figure.savefig(
                    svg := BytesIO(), format="svg", dpi=110, metadata={"Date": None}
                )
            self.outputs.add(self._file("figures", prefix + block.name, ".svg"), svg.getvalue())
            source = _data_uri("image/svg+xml", svg.getvalue())
            return {
                "kind": "plot",
                "caption": block.caption,
                "source": source,
                "inches": block.figure.get_figwidth(),
            }
        if isinstance(block, Gallery):
            return self._gallery(block, prefix) if block.pictures else None
        return {"kind": type(block).__name__.lower(), "text": block.text}

    def _table(self, table: Table, prefix: str) -> dict[str, Any]:
        named = {
            key: table.frame[key].map(to) for key, to in self.aliases.items() if key in table.frame
        }
        frame = table.frame.assign(**named)
        self.outputs.add_table(self._file("tables", prefix + table.name, ".csv"), frame)
        return {
            "kind": "table",
            "caption": table.caption,
            "header": [str(name) for name in frame.columns],
            "numeric": [dtype.kind in "iuf" for dtype in frame.dtypes],
            "rows": [
                list(map(_cell, row)) for row in frame.head(table.shown).itertuples(index=False)
            ],
            "more": max(len(frame) - table.shown, 0),
            "file": self.saved[-1],
        }

    def _gallery(self, gallery: Gallery, prefix: str) -> dict[str, Any]:
        pictures = [
            (label, *_thumbnail(pixels, gallery.width)) for label, pixels in gallery.pictures
        ]
        values = {"kind": "gallery", **vars(gallery), "pictures": pictures}
        svg = TEMPLATES.get_template("gallery.svg").render(values)
        self.outputs.add(self._file("figures", prefix + gallery.name, ".svg"), svg.encode())
        return values


def _cell(value: Any) -> str:
    if pd.isna(value):
        return "–"
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, float | np.floating):
        size = abs(float(value))
        plain = size == 0 or 1e-3 <= size < 10
        return format(value, ",.0f" if size >= 1000 else ".3f" if plain else ".3g")
    return str(value)


def _data_uri(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"


def _thumbnail(pixels: np.ndarray, width: int) -> tuple[str, int]:
    """A JPEG with no metadata, and its height when shown `width` wide."""
    if pixels.dtype != np.uint8:
        values = np.nan_to_num(pixels.astype(np.float32))
        pixels = (255 * (values - values.min()) / (np.ptp(values) or 1)).astype(np.uint8)
    image = Image.fromarray(pixels)
    image.thumbnail((3 * width // 2, 4 * width))
    image.save(content := BytesIO(), "JPEG", quality=82, subsampling=0)
    return _data_uri("image/jpeg", content.getvalue()), round(width * image.height / image.width)
