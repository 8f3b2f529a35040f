import numpy as np

from retinaflow.learn.novelty import fit_novelty, is_novel
from retinaflow.learn.shift import FALSE_ALARMS, fit_shift, shift_p

MIXING, DISEASE, DEVICE = np.split(np.random.default_rng(0).normal(size=(12, 40)), [10, 11])


def cohort(rng, patients, ill=0.5):
    """Two eyes of each patient, which are much alike, with 40 correlated features."""
    patient = np.repeat(np.arange(patients), 2)
    y = (np.arange(patients) < ill * patients).astype(int)[patient]
    x = (rng.normal(size=(patients, 10)) @ MIXING)[patient] + rng.normal(size=(len(y), 40))
    return x + 4 * y[:, None] * DISEASE, y, patient


def p_values(draws, ill):
    rngs = map(np.random.default_rng, range(draws))
    return np.array([shift_p(fit_shift(*cohort(r, 80)), *cohort(r, 20, ill)[::2]) for r in rngs])


def test_the_training_source_seldom_alarms_whatever_its_mix_of_classes():
    same = p_values(200, ill=0.5)
    assert np.mean(same < 0.05) <= 0.08 and 0.35 < same.mean() < 0.7
    assert np.mean(p_values(100, ill=1) < FALSE_ALARMS) <= 0.05


def test_a_shift_that_leaves_each_eye_usual_is_found_in_the_sheet():
    rng = np.random.default_rng(0)
    training, (x, _, patient) = cohort(rng, 80), cohort(rng, 30)
    x += 2 * DEVICE
    x[rng.random(x.shape) < 0.05] = np.nan
    assert not is_novel(fit_novelty(training[0]), x).any()
    assert shift_p(fit_shift(*training), x, patient) < FALSE_ALARMS
    assert np.isnan(shift_p(fit_shift(*training), x[:8], patient[:8]))
