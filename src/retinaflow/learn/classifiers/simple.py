"""Logistic regression, naive Bayes and nearest neighbours.

scikit-learn is imported where it fits: that takes half a second, which predicting need not pay.
"""

import numpy as np

from retinaflow.learn.candidates import Arrays
from retinaflow.learn.classifiers.rows import Rows, softmax
from retinaflow.learn.kernel import knn
from retinaflow.learn.kernel.simd import compiled

TOLERANCE = 1e-7  # on the gradient; at the default, the rows' order shows in the fourth decimal
MOST_ITERATIONS = 5000
FEW_WEIGHTS = 64  # up to which Newton's few steps take less time than the many of L-BFGS
LEAST_VARIANCE = 1e-9  # of a standardised feature within a class
ROWS_AT_ONCE = 64  # few enough for their distances to stay in the processor's cache


def fit_logistic(rows: Rows, C: float = 1.0) -> Arrays:
    """Multinomial regression with an L2 penalty of 1/C.

    Returns `weights` (classes, features) and `intercept` (classes,), in log odds.
    """
    from sklearn import config_context
    from sklearn.linear_model import LogisticRegression

    solver = "newton-cholesky" if rows.x.shape[1] * rows.classes <= FEW_WEIGHTS else "lbfgs"
    model = LogisticRegression(C=C, solver=solver, tol=TOLERANCE, max_iter=MOST_ITERATIONS)
    with config_context(assume_finite=True, skip_parameter_validation=True):  # both were checked
        model.fit(rows.x, rows.y)
    weights, intercept = np.zeros((rows.classes, rows.x.shape[1])), np.zeros(rows.classes)
    fitted = len(model.intercept_)  # of two classes, the first stays at zero
    weights[-fitted:], intercept[-fitted:] = model.coef_, model.intercept_
    return {"weights": weights, "intercept": intercept}


def logistic(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """Probabilities (rows, classes) of `x` (rows, features)."""
    return softmax(x @ arrays["weights"].T + arrays["intercept"])


def fit_naive_bayes(rows: Rows) -> Arrays:
    """Each class's `prior`, and its Gaussians' `mean` and `variance` (classes, features)."""
    classes = [rows.x[rows.y == label] for label in range(rows.classes)]
    return {
        "prior": np.bincount(rows.y) / len(rows.y),
        "mean": np.array([x.mean(axis=0) for x in classes]),
        "variance": np.array([x.var(axis=0) for x in classes]) + LEAST_VARIANCE,
    }


def naive_bayes(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """Probabilities (rows, classes) of `x` (rows, features)."""
    deviance = [
        ((x - mean) ** 2 / variance + np.log(variance)).sum(axis=1)
        for mean, variance in zip(arrays["mean"], arrays["variance"], strict=True)
    ]
    return softmax(np.log(arrays["prior"]) - np.column_stack(deviance) / 2)


def fit_neighbours(rows: Rows, k: int = 5) -> Arrays:
    """The training rows' `x` and `y`, and the number of neighbours `k`."""
    return {"x": rows.x, "y": rows.y, "k": np.array(k)}


def neighbours(arrays: Arrays, x: np.ndarray) -> np.ndarray:
    """Each class's share (rows, classes) of the k rows nearest to `x`, by Euclidean distance."""
    known, ks = np.ascontiguousarray(arrays["x"].T), arrays["k"].reshape(1)
    parts = np.array_split(x, len(x) // ROWS_AT_ONCE + 1)
    return np.vstack(
        [knn.class_shares(_squares(part, known), arrays["y"], ks)[0] for part in parts]
    )


@compiled
def _squares(x: np.ndarray, known: np.ndarray) -> np.ndarray:
    """Squared distances from rows to columns. Unlike those from dot products, ties are exact."""
    squares = np.zeros((len(x), known.shape[1]))
    for row in range(len(x)):
        for feature in range(len(known)):
            for other in range(known.shape[1]):
                squares[row, other] += (known[feature, other] - x[row, feature]) ** 2
    return squares
