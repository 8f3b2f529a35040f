"""An eye's visits: how it changed between them, and how the scans of one visit agree."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from retinaflow.biomarkers.measured import Measured, eye_keys, first_visits, without_copies
from retinaflow.biomarkers.questions import Question
from retinaflow.grammar import counted
from retinaflow.stats.regression import clustered_regression
from retinaflow.stats.repeatability import repeatability

DAYS_A_YEAR = 365.25
# A rate from a brief follow-up is mostly noise, and one such eye would drown all the others.
SHORTEST_FOLLOW_UP = 0.25  # of the median


def dated_samples(measured: Measured) -> pd.DataFrame:
    """Those of a known eye and day, with the numbers `series` and `visit`, and the time in `years`.

    A series is one eye's scans with one device and field of view.
    """
    rows = without_copies(measured.samples.loc[measured.values.index])
    rows = rows[(rows[["patient", "eye", "day"]] != "").all(axis=1)]
    series = rows.groupby(["patient", "eye", "fov_mm", "device"]).ngroup()
    days = pd.to_datetime(rows["day"], format="%Y-%m-%d")
    years = (days - days.groupby(series).transform("min")).dt.days / DAYS_A_YEAR
    return rows.assign(series=series, visit=rows.groupby([series, days]).ngroup(), years=years)


def _visits(values: pd.DataFrame, dated: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The visits of the eyes that have several, in their order, and each one's mean values."""
    dated = dated[dated.groupby("series")["visit"].transform("nunique") > 1]
    visits = dated.reset_index().groupby("visit").first()
    return visits, values.loc[dated.index].groupby(dated["visit"]).mean()


def changes_table(values: pd.DataFrame, dated: pd.DataFrame) -> pd.DataFrame:
    """A row for each later visit, with `NAME_change` since the first one and `NAME_per_year`."""
    visits, means = _visits(values, dated)
    later = visits[visits["years"] > 0]
    first = visits.index.to_series().groupby(visits["series"]).transform("first")[later.index]
    change = means.loc[later.index].to_numpy() - means.loc[first].to_numpy()
    both = np.dstack([change, change / later[["years"]].to_numpy()])
    names = [f"{name}_{kind}" for name in values for kind in ("change", "per_year")]
    told = later[["sample", "patient", "eye", "label"]].assign(
        first_sample=visits.loc[first, "sample"].to_numpy(),
        first_date=visits.loc[first, "day"].to_numpy(),
        date=later["day"],
        years=later["years"],
    )
    return told.join(pd.DataFrame(both.reshape(len(later), len(names)), later.index, names))


def yearly_rates(values: pd.DataFrame, dated: pd.DataFrame) -> tuple[pd.DataFrame, pd.Series]:
    """By series: the least-squares slope of each measurement, and the years that it was followed.

    A slope is NaN where the values span less than `SHORTEST_FOLLOW_UP`.
    """
    visits, y = _visits(values, dated)
    series = visits["series"]
    time = (0 * y).add(visits["years"], axis=0)  # NaN where the value is
    spans = time.groupby(series).max() - time.groupby(series).min()
    followed = visits.groupby("series")["years"].agg(np.ptp)
    time -= time.groupby(series).transform("mean")
    y = y - y.groupby(series).transform("first")  # so that a constant has a slope of exactly 0
    slopes = (time * y).groupby(series).sum() / (time**2).groupby(series).sum()
    slopes = slopes.where(spans >= SHORTEST_FOLLOW_UP * followed.median()).dropna(how="all")
    return slopes, followed[slopes.index]


def task_rates(
    values: pd.DataFrame, dated: pd.DataFrame, rows: pd.DataFrame, question: Question
) -> tuple[pd.DataFrame, pd.Series]:
    """As `yearly_rates`, by sample, for each eye's first visit among a task's `rows`.

    An eye stays in the class that it began in, since its later labels are part of its course.
    """
    starts = dated.loc[dated.index.intersection(rows.index[first_visits(rows, [eye_keys(rows)])])]
    begun = dated["series"].map(starts.groupby("series")["years"].first())
    followed = dated[dated.index.isin(question.followed) & (dated["years"] >= begun)]
    slopes, years = yearly_rates(values, followed)
    series = starts.loc[starts["series"].isin(slopes.index), "series"]
    return slopes.loc[series].set_axis(series.index), years


def mean_rates(rates: pd.DataFrame, dated: pd.DataFrame) -> pd.DataFrame:
    """The mean of each column of `yearly_rates` over all eyes, with its interval."""
    group = dated.groupby("series")["group"].first()[rates.index]
    constant = np.ones((len(rates), 1))
    fitted = clustered_regression(rates.to_numpy(), constant, constant[:, :0], group.to_numpy())
    counts = {"eyes": rates.count(), "patients": rates.notna().groupby(group).any().sum()}
    names = ("per_year", "low", "high", "p")
    estimates = {name: each[0] for name, each in zip(names, fitted, strict=False)}
    return pd.DataFrame(counts | estimates).reset_index(names="measurement")


def repeatability_table(values: pd.DataFrame, dated: pd.DataFrame) -> pd.DataFrame:
    """A row for each measurement, or none if no visit has two scans."""
    repeated = dated[dated.duplicated("visit", keep=False)]
    if repeated.empty:
        return pd.DataFrame()
    visit = pd.factorize(repeated["visit"])[0]
    patient = repeated.groupby(visit)["group"].first().to_numpy()
    found = repeatability(values.loc[repeated.index].to_numpy(), visit, patient)
    return pd.DataFrame({"measurement": values.columns} | found._asdict())


def visit_cautions(measured: Measured, dated: pd.DataFrame) -> Iterator[str]:
    """Why some visits or repeats could not be used."""
    rows = measured.samples.loc[measured.values.index]
    rows = rows[rows["patient"] != ""]
    undated = rows[
        (rows["eye"] != "") & (rows["day"] == "") & eye_keys(rows).duplicated(keep=False)
    ]
    if len(undated):
        yield (
            f"No date can be read for {counted(len(undated), 'sample')} of eyes with several. "
            "Such samples give no change and no repeatability. Fill the column `date`, and set "
            "`date_format` if day and month could be confused."
        )
    eyeless = rows[(rows["eye"] == "") & (rows["day"] != "")]
    if count := (eyeless.groupby("patient")["day"].nunique() > 1).sum():
        yield (
            f"For {counted(count, 'patient')} there are several dates, but no `eye`. Such samples "
            "count as different eyes, and give no change. Fill the column `eye`."
        )
    if count := (dated.groupby(["patient", "eye"])["series"].nunique() > 1).sum():
        yield (
            f"The scans of {counted(count, 'eye')} have different fields of view or devices. "
            "Changes and repeatability are taken among like scans alone."
        )
