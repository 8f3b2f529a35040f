import json
import shutil
from http.client import HTTPConnection
from urllib.parse import urlsplit

import pytest
from support.browser import browser  # noqa: F401
from support.reviewing import Reviewer, serving
from support.tiny import Project

from retinaflow.pipeline.plan.plan import Plan
from retinaflow.pipeline.plan.project import read_project, usable_project
from retinaflow.report.reviewing import review_counts, review_text
from retinaflow.review.session import Session
from retinaflow.study.edits import Crop, Verdict

REJECT = Verdict(kind="reject", reason="Blur")


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    project = Project.create(tmp_path_factory.mktemp("served"))
    with serving(project) as address:
        yield address


@pytest.fixture
def session(tmp_path, monkeypatch):
    Project.create(tmp_path)
    monkeypatch.chdir(tmp_path)
    return Session(usable_project(["config.yaml"], reviewed=False))


def ask(address, path, method="GET", body=None, **headers):
    """The path is sent as it is, after the token unless it begins with a slash."""
    parts = urlsplit(address)
    connection = HTTPConnection(parts.netloc)
    target = path if path.startswith("/") else parts.path + path
    connection.request(method, target, body and json.dumps(body), headers)
    response = connection.getresponse()
    return response.status, response.read().decode(errors="replace")


def study():
    return read_project(["config.yaml"]).studies[0]


@pytest.mark.parametrize(
    ("path", "headers", "status"),
    [
        ("cases", {}, 200),
        ("cases", {"Host": "localhost:8800", "Origin": "http://localhost:8800"}, 200),
        ("/cases", {}, 403),
        ("/wrong/cases", {}, 403),
        ("cases", {"Host": "elsewhere.example"}, 403),
        ("cases", {"Origin": "http://elsewhere.example"}, 403),
        ("config.yaml", {}, 404),
        ("../server.py", {}, 404),
        ("%2e%2e/server.py", {}, 404),
        ("cases/28", {}, 404),
        ("cases/0/pictures/1.png", {}, 404),
    ],
)
def test_it_answers_only_its_own_page_and_only_with_scans(served, path, headers, status):
    assert ask(served, path, **headers)[0] == status


@pytest.mark.parametrize(
    ("entry", "status"),
    [
        ({"kind": "guess"}, 400),
        (
            {"kind": "boundary", "picture": "choriocapillaris", "name": "BM", "points": [[1, 2]]},
            422,
        ),
        ({"kind": "crop", "picture": "other", "box": [0, 0, 40, 40]}, 422),
        ({"kind": "crop", "picture": "choriocapillaris", "box": [0, 0, 400, 40]}, 422),
        ({"kind": "crop", "picture": "choriocapillaris", "box": [9, 9, 9, 9]}, 422),
    ],
)
def test_a_correction_that_cannot_be_used_is_not_kept(served, entry, status):
    assert ask(served, "cases/5/actions", "POST", entry)[0] == status
    assert json.loads(ask(served, "cases/5")[1])["case"]["actions"] == 0


def test_labels_are_not_sent_unless_asked_for(served):
    sent = ask(served, "cases")[1] + ask(served, "cases/0")[1]
    assert not any(label in sent for label in ("healthy", "dry", "wet"))


def test_two_tabs_lose_nothing_and_a_reason_stays_text(served, browser):  # noqa: F811
    first, second = Reviewer(browser, served), Reviewer(browser, served)
    name = first.text("#name")
    first.press("r")
    first.page.keyboard.type("<b>blur</b>")
    first.press("Enter")
    assert first.text("#name") != name
    assert "rejected: <b>blur</b>" in first.text("#cases li:first-child")
    second.press("a")
    second.press("z")
    second.page.wait_for_selector("#state.reject")
    assert second.text("#name") == name


def test_an_undo_from_a_stale_tab_is_refused(served):
    for _ in range(2):
        ask(served, "cases/9/actions", "POST", {"kind": "accept"})
    assert ask(served, "cases/9/actions/1", "DELETE")[0] == 409
    assert ask(served, "cases/9/actions/2", "DELETE")[0] == 200


def test_a_review_follows_its_scan_to_a_new_id_and_never_goes_to_another_scan(session, tmp_path):
    session.add(0, REJECT)
    sample, other = (case.sample for case in session.cases[:2])
    sheet = tmp_path / "eyes/samples.csv"
    text = sheet.read_text()
    sheet.write_text(text.replace(f"\n{sample.id},", "\nrenamed,"))
    assert [flag[:2] for flag in study().flags] == [("renamed", "rejected")]
    sheet.write_text(text)
    shutil.copy(other.scans[0].path, sample.scans[0].path)
    assert [flag[:2] for flag in study().flags] == [(sample.id, "review_outdated")]
    assert len(study().samples) == 28


def test_only_a_corrected_sample_is_measured_again(session):
    def stamps():
        jobs = Plan(usable_project(["config.yaml"])).jobs
        measuring = (job.arguments.scans.stamps for job in jobs if job.rule == "measure_layer")
        return {pair for each in measuring for pair in each.items()}

    before = stamps()
    session.add(0, Verdict(kind="accept"))
    session.add(1, Crop(picture="choriocapillaris", box=(0, 0, 40, 40)))
    assert [sample for sample, _ in stamps() - before] == [session.cases[1].sample.id]


def test_the_report_counts_by_label_and_knows_what_was_not_blind(session):
    first, second, *_ = (n for n, case in enumerate(session.cases) if case.sample.label == "dry")
    session.add(first, REJECT)
    assert "hidden from the reviewer" in review_text(study())
    session.reveal()
    session.add(second, Verdict(kind="accept"))
    assert review_counts(study()).to_numpy().tolist() == [
        ["dry", 10, 2, 0, 1, 1],
        ["healthy", 10, 0, 0, 0, 0],
        ["wet", 8, 0, 0, 0, 0],
    ]
    assert "not blind: 1 were" in review_text(study())


def test_rejecting_too_much_stops_a_run_but_not_the_review(session):
    for number in range(len(session.cases)):
        session.add(number, REJECT)
    assert read_project(["config.yaml"]).problems
    again = Session(usable_project(["config.yaml"], reviewed=False))
    assert all(case.review.rejected for case in again.cases)


def test_the_doubtful_come_first_unless_most_samples_share_the_doubt(session, tmp_path):
    *usual, warned, lost = (case.sample.id for case in session.cases)
    rows = [f"{sample},size,warning,Odd" for sample in usual]
    rows += [f"{warned},blink,warning,Dark", f"{lost},blank,excluded,Blank"]
    (tmp_path / "results/s").mkdir(parents=True)
    (tmp_path / "results/s/qc.csv").write_text("\n".join(["sample,check,severity,message", *rows]))
    cases = Session(usable_project(["config.yaml"], reviewed=False)).cases
    assert [case.sample.id for case in cases] == [lost, warned, *usual]
