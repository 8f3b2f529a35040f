"""What a person can say of a scan in `review`. Positions are in the input's pixels."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt

MOST_POINTS = 10_000  # of one stroke
FARTHEST_PX = 100_000

Coordinate = Annotated[float, Field(ge=-FARTHEST_PX, le=FARTHEST_PX)]
Point = tuple[Coordinate, Coordinate]  # x and y, from 0 at the middle of the top left pixel
Radius = Annotated[float, Field(ge=0.01, le=2000)]
Points = Annotated[tuple[Point, ...], Field(min_length=1, max_length=MOST_POINTS)]


class _Entry(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class Verdict(_Entry):
    kind: Literal["accept", "reject"]
    reason: str = Field(default="", max_length=200)


class _OnPicture(_Entry):
    picture: str  # a B-scan's number, a layer's name or a frame's time


class _Drawn(_OnPicture):
    name: str  # of the boundary or structure
    points: Points


class BoundaryEdit(_Drawn):
    """The boundary follows the curve through the points, over their span."""

    kind: Literal["boundary"] = "boundary"


class BrushStroke(_Drawn):
    kind: Literal["paint", "erase"]
    radius: tuple[Radius, Radius]  # across and down


class Outline(_Drawn):
    """The structure is all that the points enclose, and nothing else."""

    kind: Literal["outline"] = "outline"
    points: Annotated[Points, Field(min_length=3)]


class Fovea(_Drawn):
    """It lies at the last point."""

    kind: Literal["fovea"] = "fovea"


class StartingMask(_OnPicture):
    """What a model had outlined when a person began to correct it. The page never sends one."""

    kind: Literal["start"] = "start"
    name: str
    runs: tuple[tuple[NonNegativeInt, NonNegativeInt, NonNegativeInt], ...]  # x, top and bottom


class Crop(_OnPicture):
    kind: Literal["crop"] = "crop"
    box: tuple[int, int, int, int]  # left, top, right and bottom; the last two are exclusive


Drawing = BoundaryEdit | BrushStroke | Outline | Fovea
Entry = Annotated[Verdict | Drawing | Crop, Field(discriminator="kind")]
SavedEntry = Annotated[Verdict | Drawing | StartingMask | Crop, Field(discriminator="kind")]
