import numpy as np

from retinaflow.methods.embedding.reporting import ORANGE, tinted


def test_evidence_stands_out_on_an_orange_fundus():
    fundus = np.full((42, 56, 3), ORANGE, np.uint8)
    drawn = tinted(fundus, np.array([-1, 0, 0, 0, 0, 0, 2.0]))
    assert drawn[7, 7].tolist() == drawn[35, 7].tolist() == [120, 120, 120]
    assert drawn[21, 35].tolist() == [201, 120, 48]
