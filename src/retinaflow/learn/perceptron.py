"""A small neural network that tells two classes apart, for millions of rows such as pixels.

On such smooth features it is more accurate than boosted trees, and faster to fit and to apply.
"""

from collections.abc import Iterable

import numpy as np

from retinaflow.learn.candidates import Arrays

HIDDEN_UNITS = (32, 16)
PENALTY = 0.5  # on the squared weights; strong, since one patient's pixels are all alike
BATCH, RATE = 512, 0.003
AVERAGED = 3  # the weights after the last few passes, since any one step is noisy
CHUNK = 4096  # rows at a time, which stay in the processor's cache


def fit_perceptron(passes: Iterable[tuple[np.ndarray, np.ndarray]], seed: int) -> Arrays:
    """Fit a multilayer perceptron with Adam (Kingma and Ba 2015).

    Parameters
    ----------
    passes : iterable of (x, y)
        Features (rows, features) and classes (rows,) of bool, in a random order. Each pair is
        seen once, and the first sets the features' scales.
    seed : int

    Returns
    -------
    dict of arrays
        `mean` and `sd` of the features, and each layer's `weights_N` and `biases_N`.
    """
    from sklearn.neural_network import MLPClassifier

    network = MLPClassifier(
        HIDDEN_UNITS,
        alpha=PENALTY,
        batch_size=BATCH,
        learning_rate_init=RATE,
        shuffle=False,
        random_state=seed,
    )
    scales: Arrays = {}
    history = []
    for values, y in passes:
        x = values.astype(np.float32)
        scales = scales or {"mean": x.mean(axis=0), "sd": x.std(axis=0) + np.float32(1e-3)}
        network.partial_fit(_squashed(scales, x.T).T, y, classes=[False, True])
        layers = {"weights": network.coefs_, "biases": network.intercepts_}
        history.append({f"{k}_{n}": a.copy() for k in layers for n, a in enumerate(layers[k])})
    last = history[-AVERAGED:]
    return scales | {name: np.mean([each[name] for each in last], axis=0) for name in last[0]}


def log_odds(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """Of the second class, for `x` as (features, ...): an array (...) of float32."""
    columns = x.reshape(len(x), -1)
    result = np.empty(columns.shape[1], np.float32)
    for start in range(0, len(result), CHUNK):
        units = _squashed(arrays, columns[:, start : start + CHUNK])
        for layer in range(len(HIDDEN_UNITS) + 1):
            if layer:
                np.maximum(units, 0, out=units)
            units = arrays[f"weights_{layer}"].T @ units
            units += arrays[f"biases_{layer}"][:, None]
        result[start : start + CHUNK] = units[0]
    return result.reshape(x.shape[1:])


def _squashed(scales: Arrays, x: np.ndarray) -> np.ndarray:
    """Standard scores (features, rows) with their tails drawn in, so that no outlier decides."""
    z = x - scales["mean"][:, None]
    z /= scales["sd"][:, None]
    z /= np.sqrt(1 + np.abs(z))
    return z
