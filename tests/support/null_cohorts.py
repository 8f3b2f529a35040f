"""Simulated cohorts in which the class has no effect, though age has and differs by class."""

import numpy as np

from retinaflow.stats.regression import clustered_regression


def null_cohort(rng, patients, ill=0.5, correlation=0.7, discordant=0.0, spread=1.0, shape=None):
    """A measurement, the class, the other columns and the patient, for each eye.

    Four in five patients give both eyes. `discordant` is the share of the ill whose second eye is
    healthy, and `spread` the SD of an ill eye over that of a healthy one. `shape` bends the
    normal noise into the measurement, which age and sex then leave alone.
    """
    patient = np.repeat(np.arange(patients), 1 + (rng.random(patients) < 0.8))
    is_ill = np.arange(patients) < max(round(ill * patients), 2)
    second = np.diff(patient, prepend=-1) == 0
    y_class = is_ill[patient] & ~(second & (rng.random(len(patient)) < discordant))
    age, sex = rng.normal(55 + 8 * is_ill, 10)[patient], rng.integers(2, size=patients)[patient]
    noise = np.sqrt(correlation) * rng.normal(size=patients)[patient]
    noise += np.sqrt(1 - correlation) * rng.normal(size=len(patient))
    y = shape(noise) if shape else 0.05 * age + 0.3 * sex + noise * np.where(y_class, spread, 1)
    return y, y_class.astype(float), np.column_stack([np.ones(len(y)), age, sex]), patient


def null_p(y, y_class, others, patient):
    return clustered_regression(y[:, None], y_class[:, None], others, patient).p.item()
