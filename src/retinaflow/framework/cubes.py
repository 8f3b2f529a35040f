"""Pictures of any number of bands as a kind of scan: a photograph or a cube in each row."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from retinaflow.framework.modality import Modality
from retinaflow.io.envi_files import envi_data, envi_header
from retinaflow.study.samples import Scan

if TYPE_CHECKING:
    from retinaflow.io.cubes import Cube
    from retinaflow.study.quality import Preview


class Cubes(Modality):
    grey = False
    reading_seconds = 0.3

    def companions(self, path: Path) -> Iterable[Path]:
        header = envi_header(path)
        return filter(None, [header, envi_data(header)]) if header else ()

    def preview(self, scan: Scan) -> "Preview":
        from retinaflow.io.cubes import read_cube
        from retinaflow.study.quality import Preview

        self.check_row(scan, cube := read_cube(scan.path))
        # Only a colour photograph is put right: a grey picture may be a mosaic, which stays whole.
        photographs = [cube.pixels] if cube.pixels.shape[2] == 3 and cube.format != "ENVI" else []
        return Preview(cube.picture, cube.format, cube.pixels, photographs)

    def check_row(self, scan: Scan, cube: "Cube") -> None:
        """Raise InputError if a further cell of the row does not suit its picture."""
