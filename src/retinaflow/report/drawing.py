"""Sections as text, CSV, SVG and JPEG: the slow part of a report, which several jobs share out."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from io import BytesIO
from typing import Literal

from retinaflow.io.tables import csv_bytes
from retinaflow.report.blocks import Block, Gallery, Listing, Notice, Plot, Section, Table
from retinaflow.report.images import to_jpeg
from retinaflow.report.table_layout import Layout, lay_out

Aliases = Mapping[str, Mapping[str, str]]  # by column, then by id


@dataclass(frozen=True)
class DrawnText:
    text: str
    kind: Literal["text", "notice", "listing"]


@dataclass(frozen=True)
class DrawnTable:
    name: str
    caption: str
    layout: Layout  # of the rows that the page shows
    rows: int
    csv: bytes
    kind: Literal["table"] = "table"


@dataclass(frozen=True)
class DrawnPlot:
    name: str
    caption: str
    inches: float
    svg: bytes
    kind: Literal["plot"] = "plot"


@dataclass(frozen=True)
class DrawnGallery:
    name: str
    caption: str
    width: int
    stepped: bool
    jpegs: list[tuple[str, bytes]]  # each with its label
    kind: Literal["gallery"] = "gallery"


DrawnBlock = DrawnText | DrawnTable | DrawnPlot | DrawnGallery


@dataclass(frozen=True)
class DrawnSection:
    title: str
    blocks: list[DrawnBlock]


def draw(section: Section, aliases: Aliases) -> DrawnSection:
    """Tables without rows and galleries without pictures are left out."""
    blocks = section.blocks() if callable(section.blocks) else section.blocks
    drawn = (_draw_block(block, aliases) for block in blocks)
    return DrawnSection(section.title, [block for block in drawn if block])


def _draw_block(block: Block, aliases: Aliases) -> DrawnBlock | None:
    match block:
        case str():
            return DrawnText(block, "text")
        case Notice():
            return DrawnText(block.text, "notice")
        case Listing():
            return DrawnText(block.text, "listing")
        case Table():
            return _table(block, aliases) if len(block.frame) else None
        case Plot():
            return _plot(block)
        case Gallery():
            return _gallery(block) if block.pictures else None


def _table(table: Table, aliases: Aliases) -> DrawnTable:
    named = {key: table.frame[key].map(to) for key, to in aliases.items() if key in table.frame}
    frame = table.frame.assign(**named)
    layout = lay_out(frame.head(table.shown))
    return DrawnTable(table.name, table.caption, layout, len(frame), csv_bytes(frame))


def _plot(plot: Plot) -> DrawnPlot:
    with warnings.catch_warnings(action="ignore"):  # the reader's fonts draw the text
        plot.figure.savefig(svg := BytesIO(), format="svg", dpi=200, metadata={"Date": None})
    return DrawnPlot(plot.name, plot.caption, plot.figure.get_figwidth(), svg.getvalue())


def _gallery(gallery: Gallery) -> DrawnGallery:
    jpegs = [(label, to_jpeg(pixels)) for label, pixels in gallery.pictures]
    return DrawnGallery(gallery.name, gallery.caption, gallery.width, gallery.stepped, jpegs)
