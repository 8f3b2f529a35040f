"""Knowing our own files in a folder that has no ledger, such as those that 0.1.0 wrote."""

from collections import defaultdict
from pathlib import Path

from retinaflow.io.ledger import RECORDS, Ledger

PAGE = b"<!doctype html>"
BRAND = " · retinaflow</title>".encode()
BY_SAMPLE = b"sample,"
QC = b"sample,check,severity,message\n"
METRICS = b"protocol,metric,value,low,high\n"
COPYING_SECONDS = 5  # by which a copy's files may be younger than the pages and logs beside them

# The files of a study's folder, by the rule that writes them, and how each begins.
STUDY_FILES = {
    "resolve": {"resolved.csv": b"sample,patient,eye,label,", "unmatched.csv": b"unmatched\n"},
    "publish": {"qc.csv": QC}
    | {f"{name}.csv": BY_SAMPLE for name in ("measurements", "registration", "bscans", "regions")},
    "report": {"report.html": PAGE, "aliases.csv": b"alias,kind,id\n"}
    | {f"{name}.csv": BY_SAMPLE for name in ("lesions", "outlines", "follow_up")}
    | {"tables/*.csv": b"", "figures/*.svg": b""},
    "evaluate": {
        "*/metrics.csv": METRICS,
        "*/predictions.csv": BY_SAMPLE,
        "*/folds.csv": BY_SAMPLE,
        "*/cohort.csv": b"class,",
        "*/leaderboard.parquet": b"PAR1",
        "*/model.zip": b"PK",
    },
    "apply": {
        "*/applied/*/predictions.csv": BY_SAMPLE,
        "*/applied/*/metrics.csv": METRICS,
        "*/applied/*/qc.csv": QC,
    },
}
INDEX_FILES = {"index.html": PAGE, "_comparisons/tables/*.csv": b""}


def writer_name(rule: str, folder: Path, results: Path) -> str:
    """Such as "dr/grade/evaluate"."""
    return (folder.relative_to(results) / rule).as_posix()


def adopt_results(ledger: Ledger) -> None:
    """A file is ours if it has our name and form, and is no younger than the run around it."""
    results = ledger.folder
    if (results / RECORDS).exists() or not results.is_dir():
        return
    found: dict[str, list[Path]] = defaultdict(list)
    for study in results.glob("[!._]*/"):
        run_end = _end_of_run(study / "report.html", results / ".work" / study.name)
        for rule, forms in STUDY_FILES.items():
            # `check` writes its files whether or not there has been a run.
            for file in _fitting(study, forms, float("inf") if rule == "resolve" else run_end):
                folder = file.parent if rule in ("evaluate", "apply") else study
                found[writer_name(rule, folder, results)].append(file)
    index_end = _end_of_run(results / "index.html", results / ".work" / "_stamps" / "index")
    found["index"] = _fitting(results, INDEX_FILES, index_end)
    for writer, files in found.items():
        ledger.adopt(writer, files)


def adopt_predictions(ledger: Ledger, writer: str) -> None:
    """The files of an earlier `predict`, whose predictions end in the column `flags`."""
    predictions = ledger.folder / "predictions.csv"
    if not ledger.records and predictions.is_file():
        header = _beginning(predictions).partition(b"\n")[0]
        if header.endswith(b",flags"):
            forms = {"predictions.csv": BY_SAMPLE, "metrics.csv": METRICS, "qc.csv": QC}
            latest = predictions.stat().st_mtime + COPYING_SECONDS
            ledger.adopt(writer, _fitting(ledger.folder, forms, latest))


def _end_of_run(page: Path, work: Path) -> float:
    traces = list(work.rglob("*"))
    if page.is_file() and BRAND in _beginning(page):
        traces.append(page)
    return max((file.stat().st_mtime + COPYING_SECONDS for file in traces), default=0)


def _fitting(folder: Path, forms: dict[str, bytes], latest: float) -> list[Path]:
    return [
        file
        for pattern, start in forms.items()
        for file in folder.glob(pattern)
        if file.is_file()
        and file.stat().st_mtime <= latest
        and (beginning := _beginning(file)).startswith(start)
        and (start != PAGE or BRAND in beginning)
    ]


def _beginning(file: Path) -> bytes:
    with file.open("rb") as opened:
        return opened.read(16_384)
