"""Whether a model knows real pictures that were saved again, and only those."""

from timing import REAL_DATA

# isort: split
import cv2
import numpy as np
import pandas as pd

from retinaflow.io.images import read_image
from retinaflow.study.quality import Preview, describe
from retinaflow.study.signatures import LEAST_AGREEMENT, best_agreement

SETS = ("octa500-3mm", "rossa", "oct-noor", "oct-octdl", "oct-kermany", "fundus-idrid", "fa-frames")
SAVED_AGAIN = 30  # pictures of each set


def jpeg(picture, quality):
    content = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, quality])[1]
    return cv2.imdecode(content, cv2.IMREAD_UNCHANGED)


def resized(picture, scale, interpolation=cv2.INTER_AREA):
    return cv2.resize(picture, None, fx=scale, fy=scale, interpolation=interpolation)


def darker(picture, share):
    return cv2.convertScaleAbs(picture, alpha=share)


WAYS = {
    "JPEG 75": lambda picture: jpeg(picture, 75),
    "JPEG 30": lambda picture: jpeg(picture, 30),
    "16 bits": lambda picture: picture.astype(np.uint16) * 257,
    "10% darker": lambda picture: darker(picture, 0.9),
    "gamma 0.7": lambda picture: cv2.LUT(picture, np.uint8(255 * np.linspace(0, 1, 256) ** 0.7)),
    "half size": lambda picture: resized(picture, 0.5),
    "224×224": lambda picture: cv2.resize(picture, (224, 224), interpolation=cv2.INTER_AREA),
    "all at once": lambda picture: jpeg(darker(resized(picture, 0.7, cv2.INTER_LINEAR), 0.8), 60),
}


def simhash_of(picture):
    return describe(Preview(picture, ""))["simhash"]


def main():
    rows = []
    for name in SETS:
        paths = pd.read_csv(REAL_DATA / name / "samples.csv")["path"]
        simhashes, again = [], []
        for number, path in enumerate(paths):
            picture = read_image(REAL_DATA / name / path)
            simhashes.append(simhash_of(picture))
            if number < SAVED_AGAIN:
                copies = [simhash_of(way(picture)) for way in WAYS.values()]
                again.append(best_agreement(copies, simhashes[-1:]))
        others = np.array(
            [best_agreement([one], simhashes[:n])[0] for n, one in enumerate(simhashes)]
        )
        missed = (np.array(again) < LEAST_AGREEMENT).sum(axis=0)
        matched = others >= LEAST_AGREEMENT
        print(name, "matched an earlier picture:", *paths[matched])
        rows.append(
            {
                "set": name,
                "pairs": len(paths) * (len(paths) - 1) // 2,
                "matched": matched.sum(),
                "greatest other": others[~matched].max(),
                "copies": np.size(again),
                "least copy": np.min(again),
                "missed": {way: int(n) for way, n in zip(WAYS, missed, strict=True) if n},
            }
        )
    print(pd.DataFrame(rows).to_string(index=False, float_format="{:.2f}".format))


if __name__ == "__main__":
    main()
