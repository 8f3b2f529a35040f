"""The classifiers that any method may use, and their hyperparameters.

Planning reads this module, so it imports no numerical library.
"""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Kind = Literal[
    "logistic_regression",
    "naive_bayes",
    "knn",
    "linear_svm",
    "rbf_svm",
    "decision_tree",
    "regression_tree",
    "random_forest",
    "extra_trees",
    "bagging",
    "adaboost",
    "lightgbm",
    "xgboost",
]

TITLES: dict[Kind, str] = {
    "logistic_regression": "Logistic regression",
    "naive_bayes": "Naive Bayes",
    "knn": "K nearest neighbours",
    "linear_svm": "Linear SVM",
    "rbf_svm": "RBF SVM",
    "decision_tree": "Decision tree",
    "regression_tree": "Regression tree",
    "random_forest": "Random forest",
    "extra_trees": "Extra trees",
    "bagging": "Bagging",
    "adaboost": "AdaBoost",
    "lightgbm": "LightGBM",
    "xgboost": "XGBoost",
}

# Every kind also takes `grid` and `bayes`.
HYPERPARAMETERS: dict[Kind, tuple[str, ...]] = {
    "logistic_regression": ("C",),
    "naive_bayes": (),
    "knn": ("k",),
    "linear_svm": ("C",),
    "rbf_svm": ("C", "scale"),
    "decision_tree": ("criterion", "depth", "min_split", "tune_folds"),
    "regression_tree": ("depth", "min_split"),
    "random_forest": ("trees", "depth", "features", "tune_features"),
    "extra_trees": ("trees", "depth", "features"),
    "bagging": ("trees", "depth"),
    "adaboost": ("rounds", "rate", "tune_folds"),
    "lightgbm": ("rounds", "depth", "leaves", "rate"),
    "xgboost": ("rounds", "depth", "rate"),
}

Count = Annotated[int, Field(ge=1)]
Positive = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Value = int | float | str


class Classifier(BaseModel):
    """A kind of classifier and its hyperparameters. One that is None takes the kind's default.

    `grid` and `bayes` choose hyperparameters by cross-validation inside each fit, and leave their
    choice in the fitted arrays as `tuned_NAME`.
    """

    model_config = ConfigDict(extra="forbid", frozen=True)

    kind: Kind
    C: Positive | None = None  # the cost of errors against the size of the weights
    k: Count | None = None  # neighbours
    scale: Positive | None = None  # the RBF kernel's width, over that of `gamma="scale"`
    trees: Count | None = None
    depth: Count | None = None  # the most splits between a tree's root and a leaf
    rounds: Count | None = None  # of boosting
    rate: Positive | None = None  # the learning rate of boosting
    leaves: Annotated[int, Field(ge=2)] | None = None
    criterion: Literal["gini", "entropy"] | None = None
    min_split: Annotated[int, Field(ge=2)] | None = None  # the fewest rows of a node that is split
    features: Count | None = None  # tried at each split
    tune_folds: Annotated[int, Field(ge=0)] | None = None  # on which to choose `depth` or `rounds`
    tune_features: tuple[Count, ...] | None = None  # values of `features` to compare out of bag
    grid: dict[str, Annotated[tuple[Value, ...], Field(min_length=1)]] | None = None
    bayes: Annotated[int, Field(ge=0)] | None = (
        None  # trials of Bayesian search, in place of `grid`
    )

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        given = self.model_dump(exclude={"kind", "grid", "bayes"}, exclude_none=True)
        for name in [*given, *(self.grid or {})]:
            if name not in HYPERPARAMETERS[self.kind]:
                takes = ", ".join(HYPERPARAMETERS[self.kind]) or "no hyperparameter"
                raise ValueError(f"{self.kind} has no {name}; it takes {takes}")
        for name, values in (self.grid or {}).items():
            for value in values:
                self.model_validate({"kind": self.kind, name: value})
        return self
