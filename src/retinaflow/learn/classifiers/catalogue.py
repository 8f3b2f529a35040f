"""The classifiers that any method may use, and their hyperparameters.

Planning reads this module, so it imports no numerical library.
"""

from typing import Annotated, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

Kind = Literal[
    "logistic_regression", "naive_bayes", "knn", "linear_svm", "rbf_svm", "decision_tree",
    "regression_tree", "random_forest", "extra_trees", "bagging", "adaboost", "lightgbm", "xgboost",
]  # fmt: skip

# Each kind's title, and the hyperparameters that it takes beside `grid` and `bayes`.
_KINDS: dict[Kind, tuple[str, tuple[str, ...]]] = {
    "logistic_regression": ("Logistic regression", ("C",)),
    "naive_bayes": ("Naive Bayes", ()),
    "knn": ("K nearest neighbours", ("k",)),
    "linear_svm": ("Linear SVM", ("C",)),
    "rbf_svm": ("RBF SVM", ("C", "scale")),
    "decision_tree": ("Decision tree", ("criterion", "depth", "min_split", "tune_folds")),
    "regression_tree": ("Regression tree", ("depth", "min_split")),
    "random_forest": ("Random forest", ("trees", "depth", "features", "tune_features")),
    "extra_trees": ("Extra trees", ("trees", "depth", "features")),
    "bagging": ("Bagging", ("trees", "depth")),
    "adaboost": ("AdaBoost", ("rounds", "rate", "tune_folds")),
    "lightgbm": ("LightGBM", ("rounds", "depth", "leaves", "rate")),
    "xgboost": ("XGBoost", ("rounds", "depth", "rate")),
}
TITLES = {kind: title for kind, (title, _) in _KINDS.items()}
HYPERPARAMETERS = {kind: names for kind, (_, names) in _KINDS.items()}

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
    bayes: Annotated[int, Field(ge=0)] | None = None  # trials of Bayesian search; overrides `grid`

    def hyperparameters(self) -> dict[str, Value | tuple[int, ...]]:
        """Those that are set, by name."""
        return self.model_dump(exclude={"kind", "grid", "bayes"}, exclude_none=True)

    @model_validator(mode="after")
    def _suits_its_kind(self) -> Self:
        for name in [*self.hyperparameters(), *(self.grid or {})]:
            if name not in HYPERPARAMETERS[self.kind]:
                takes = ", ".join(HYPERPARAMETERS[self.kind]) or "no hyperparameter"
                raise ValueError(f"{self.kind} has no {name}; it takes {takes}")
        for name, values in (self.grid or {}).items():
            for value in values:
                self.model_validate({"kind": self.kind, name: value})
        return self
