"""A photograph for `review`: its lesions, and the healthy regions that they are compared with."""

from retinaflow.framework.view import Picture, Tools, View
from retinaflow.methods.fundus_roi.extractors import RegionFeatures
from retinaflow.methods.fundus_roi.measuring import measure_regions, measurement_of
from retinaflow.study.samples import Sample


def annotated(sample: Sample, pictures: dict[str, Picture], settings: RegionFeatures) -> View:
    cube, lesions, healthy = measure_regions(sample, settings)
    [picture], measurement = pictures.values(), measurement_of(sample, cube, lesions, healthy)
    if settings.mosaic:  # its regions lie on the bands, and not on the raw frame
        picture.pixels = cube.picture
    has_own_healthy = "healthy_mask" in sample.scans[0].values
    picture.tools = Tools(paint=["lesion", "healthy"] if has_own_healthy else ["lesion"])
    for name, each in (("lesion", lesions), ("healthy", healthy)):
        picture.masks[name] = each.regions.mask(cube.pixels.shape)
    return View(
        [picture], measurement.values, measurement.flags, measured={settings.name: measurement}
    )
