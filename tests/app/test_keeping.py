"""Work is held within bounds, can be undone, and is never shown to another visitor or written to a log."""

import json
import logging
import os
import stat
import time
from dataclasses import replace

import numpy as np
import pytest

from engine.analysis import Analysis, Setting
from engine.errors import CovaryError
from engine.examples import EXAMPLES, example
from engine.memo import Memo, shared
from engine.project import save_project
from engine.study import Study
from tests.driving import Visit
from ui.serving import autosave, server, visitor
from ui.serving.workspace import Snapshot, Store, Work, Workspace

FILE = "y,x,who\n" + "".join(f"{row * 7 % 11}.5,{row * 5 % 13}.25,patient-{row:04}\n" for row in range(40))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setattr(autosave, "FOLDER", tmp_path / "kept")
    return autosave.FOLDER


def worked_on(name="a.csv", content=FILE):
    return Visit().upload(name, content).go("model").set("formula", "y ~ x")


def after_a_restart(visit):
    visit.workspace.last_seen -= visitor.STORE.idle_seconds + 1
    visitor.STORE.expire()
    return Visit(secret=visit.secret)


def test_opening_other_data_sets_the_work_aside():
    visit = Visit("fev", page="model").set("confounders", ["age", "sex"]).go("data").click("example-wcgs")
    assert visit.study.source.name == "wcgs"
    assert visit.click("Back to fev").study.model.predictors == ("smoke", "age", "sex")


def test_typed_text_outlasts_other_examples_a_case_study_and_many_files():
    visit = Visit().click("example-fev").go("report").set("report.notes", "My notes")
    visit.go("data").click("example-wcgs").go("lessons/cases").click("case.fev")
    for number in range(6):
        visit.go("data").upload(f"{number}.csv", f"x,y\n1,{number}\n")
    assert visit.click("Back to fev").study.analysis.settings["report.notes"] == "My notes"


def test_text_typed_during_a_case_study_goes_along_to_the_next_step():
    visit = (
        Visit(page="lessons/cases")
        .click("case.fev")
        .go("report")
        .set("report.title", "Mine")
        .click("guide.next")
    )
    assert "Step 2" in visit.text and visit.study.analysis.settings["report.title"] == "Mine"


@pytest.mark.parametrize(
    ("name", "content"), [("a.csv", FILE), ("renamed.csv", FILE), ("a.csv", FILE + "\n")]
)
def test_the_same_data_bring_the_analysis_back(name, content):
    first = worked_on()
    before, again = first.study.analysis, after_a_restart(first)
    assert again.upload(name, content).study.analysis == before and "is back" in again.text
    assert Visit().upload(name, content).study.analysis == Analysis()


def test_a_project_run_on_a_new_file_comes_back_with_that_file():
    project = save_project(None, worked_on().study.analysis)
    first = Visit().upload("p.covary", project).upload("a.csv", FILE).go("report").set("report.title", "Mine")
    before = first.study.analysis
    assert after_a_restart(first).upload("a.csv", FILE).study.analysis == before


def test_the_reading_options_come_back_too():
    first = Visit().upload("a.csv", FILE).set("reading.header_row", 0)
    before = first.study.source
    assert len(before.frame) == 41 and after_a_restart(first).upload("a.csv", FILE).study.source == before


def test_starting_afresh_keeps_the_analysis_and_forgetting_deletes_it(folder):
    visit = after_a_restart(worked_on()).upload("a.csv", FILE).click("Start afresh")
    assert visit.study.analysis == Analysis() and visit.click("Back to a.csv").study.analysis.model
    visit = after_a_restart(visit).upload("a.csv", FILE).click("earlier-forget")
    assert visit.study.analysis == Analysis() and not list(folder.rglob("*.json"))
    assert after_a_restart(visit).upload("a.csv", FILE).study.analysis == Analysis()


def test_edits_to_a_project_come_back_and_afresh_is_the_project_as_saved():
    fev = EXAMPLES["fev"]
    project = save_project(fev.data, fev.analysis)
    first = Visit().upload("p.covary", project).go("model").set("confounders", ["sex"])
    again = after_a_restart(first).upload("p.covary", project)
    assert again.study.analysis.confounders == ("sex",)
    assert again.click("Start afresh").study.analysis == fev.analysis


def test_the_disk_holds_no_rows_and_no_secret_and_only_its_owner_can_read_it(folder):
    visit = worked_on()
    (file,) = folder.rglob("*.json")
    assert set(json.loads(file.read_bytes())) == {"origin", "name", "digest", "project"}
    assert "patient" not in file.read_text() and visit.secret not in f"{file}{file.read_text()}"
    if os.name == "posix":
        assert [stat.S_IMODE(each.stat().st_mode) for each in (file, file.parent, folder)] == [
            0o600,
            0o700,
            0o700,
        ]


def test_an_analysis_is_kept_for_thirty_days(folder):
    visit, (file,) = worked_on(), folder.rglob("*.json")
    for days, kept in ((29.9, True), (30.1, False)):
        os.utime(file, (time.time() - days * 86_400,) * 2)
        assert bool(autosave.saved(visit.secret)) == kept
        autosave.expire()
        assert file.exists() == kept


def test_a_host_can_switch_keeping_off(folder, monkeypatch):
    monkeypatch.setattr(autosave, "DAYS", 0)
    assert after_a_restart(worked_on()).upload("a.csv", FILE).study.analysis == Analysis()
    assert not folder.exists()


def test_a_disk_that_cannot_be_written_or_read_costs_no_work(folder):
    visit, (file,) = worked_on(), folder.rglob("*.json")
    file.write_text("{")
    assert after_a_restart(visit).upload("a.csv", FILE).study.analysis == Analysis()
    autosave.FOLDER = file
    visit = worked_on()
    assert "cannot keep a copy" in visit.text and visit.study.analysis.model


def test_each_tab_changes_its_own_work_and_only_what_was_touched_in_it():
    first = Visit("fev", page="model")
    second = Visit(page="model", secret=first.secret).set("confounders", ["age", "sex"])
    assert first.set("confounders", ["age", "height"]).study.analysis.confounders == ("age", "sex", "height")
    second.go("data").click("example-wcgs").go("model").set("confounders", ["age"])
    assert first.click("undo").study.analysis.confounders == ("age", "sex")
    assert (second.run().study.source.name, second.study.analysis.confounders) == ("wcgs", ("age",))


def test_the_store_frees_every_cache_and_then_refuses_but_never_drops_work():
    spaces = {key: Workspace([Work(Snapshot(example(key), Analysis()))]) for key in ("fev", "wcgs")}
    held = sum(sum(space.work.held.values()) for space in spaces.values())
    store = Store(most_bytes=held + 1_000_000, idle_seconds=60)
    for key, space in spaces.items():
        space.work.memo(np.zeros, 100_000)
        store.keep(key, space)
    assert [bool(space.work.memo.size) for space in spaces.values()] == [False, True]
    store.make_room(bytes(900_000))
    assert not spaces["wcgs"].work.memo.size
    with pytest.raises(CovaryError, match="would pass that by 1 MB"):
        store.make_room(bytes(1_100_000))
    assert all(store.get(key) is space for key, space in spaces.items())


def test_an_upload_past_the_limit_is_refused_and_the_open_work_stays(monkeypatch):
    visit = worked_on()
    monkeypatch.setattr(visitor.STORE, "most_bytes", 1000)
    assert "COVARY_MEMORY_GB" in visit.go("data").upload("b.csv", FILE + "1,2,x\n").errors[0]
    assert visit.study.source.name == "a.csv" and visit.study.analysis.model


def test_a_visitor_is_told_when_their_data_have_expired():
    visit = worked_on()
    after_a_restart(visit)
    assert "no longer held" in visit.run().text and "Open a.csv again" in visit.text


def test_a_file_named_on_the_command_line_goes_to_the_first_browser_only():
    first = Visit(page="model")
    visitor.offer("a.csv", FILE.encode())
    assert first.run().study.source.name == "a.csv" and "Outcome" in first.widget("outcome").label
    assert "needs data" in Visit(page="model").text


def test_the_address_alone_shows_nothing():
    owner = Visit("fev", page="model")
    stranger = Visit(page="model", query={visitor.TAB: owner.work.token})
    assert "needs data" in stranger.text and "no longer held" not in stranger.text


@pytest.mark.parametrize("stored", [None, "many", -1, 1e9, float("nan"), [1], {"a": 1}, 2.5])
def test_an_invalid_setting_gives_way_to_its_default(stored):
    assert Analysis(settings={"n": stored})[Setting("n", 1000, 100, 5000)] == 1000
    assert (
        Analysis(settings={"at": [["x", stored, 1]]})[Setting[tuple[tuple[str, float], ...]]("at", ())] == ()
    )


def test_the_cache_is_bounded_and_sees_one_changed_cell():
    memo = Memo(budget=10 * 8000)
    for size in range(1000, 1100):
        memo(np.ones, size)
    assert 0 < memo.size <= memo.budget
    data = example("fev")
    frame = data.frame.copy()
    frame.loc[300, "fev"] += 1e-9
    assert replace(data, frame=frame) != data == replace(data, frame=data.frame.copy())


def test_small_results_outlast_a_fit_that_outgrows_the_cache():
    study, calls = Study(example("fev"), EXAMPLES["fev"].analysis, Memo(budget=1000)), []
    for _ in range(2):
        assert study.fit.jacobian.nbytes > study.cached.budget
        study.cached(calls.append, study.fit)
        for size in range(1000, 1010):
            study.cached(np.zeros, size)
    assert len(calls) == 1


def test_a_shared_step_is_made_once_for_each_cache_and_afresh_outside_any():
    def result(name):
        return shared(calls.append, "step")

    calls = []
    for memo in (Memo(), Memo()):
        memo(result, "one"), memo(result, "another")
    assert len(calls) == 2
    result("one"), result("one")
    assert len(calls) == 4


def test_the_more_visitors_the_sooner_their_quick_unused_results_go(monkeypatch):
    def slow():
        clock["thread"] += 5
        return np.zeros(100)

    clock, store = {"wall": 0, "thread": 0}, Store(most_bytes=1 << 30, idle_seconds=1e6)
    monkeypatch.setattr(time, "monotonic", lambda: clock["wall"])
    monkeypatch.setattr(time, "thread_time", lambda: clock["thread"])
    store.keep("first", Workspace([work := Work(Snapshot(example("fev"), Analysis()))]))
    work.memo.pinned(np.zeros, 1), work.memo(np.zeros, 10), work.memo(slow), work.memo(np.zeros, 1000)
    clock["wall"] = 600
    work.memo(np.zeros, 10)
    store.expire()
    assert work.memo.size == 8 * 1111
    for number in range(60):
        store.keep(str(number), Workspace())
    store.expire()
    assert work.memo.size == 8 * 111


def test_a_refusal_is_remembered():
    calls, memo = [], Memo()

    def refuse():
        calls.append(1)
        raise CovaryError("No.", column="x")

    for _ in range(2):
        with pytest.raises(CovaryError) as refusal:
            memo(refuse)
    assert (len(calls), refusal.value.column) == (1, "x")


def test_logs_hold_where_an_error_arose_but_not_its_message(caplog):
    factory, cell = logging.getLogRecordFactory(), "".join(["patient", "-0042"])
    server.keep_data_out_of_logs()
    try:
        float(cell)
    except ValueError as error:
        logging.getLogger("any").exception("failed on %s", error)
    finally:
        logging.setLogRecordFactory(factory)
    assert "ValueError" in caplog.text and "test_keeping.py" in caplog.text and cell not in caplog.text


def test_behind_a_proxy_that_withholds_the_cookie_nothing_is_kept_and_the_page_says_so(folder):
    visit = Visit()
    del visit.app.session_state["_secret"]
    visit.upload("a.csv", FILE).go("model").set("formula", "y ~ x")
    assert "40 rows" in visit.text and "loses your work" in visit.text and not folder.exists()
    assert "loses your work" not in worked_on().text and folder.exists()
