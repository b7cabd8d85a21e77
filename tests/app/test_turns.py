import time
from concurrent.futures import ThreadPoolExecutor

from tests.driving import Visit
from ui.serving import turns


def test_a_lane_admits_one_run_at_a_time(monkeypatch):
    monkeypatch.setattr(turns, "_TURN_SECONDS", 60)
    lane, inside = turns.Lane(1), []

    def run(number):
        lane.enter(name := object())
        inside.append(number)
        sum(range(200_000))
        company = len(inside)
        inside.remove(number)
        lane.leave(name)
        return company

    with ThreadPoolExecutor(8) as pool:
        assert set(pool.map(run, range(40))) == {1}


def test_a_run_that_never_leaves_holds_nobody_up_for_good():
    lane = turns.Lane(1)
    lane.enter("stuck")
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(lane.enter, "next").exception(timeout=60) is None


def test_the_run_that_has_had_least_goes_first_and_very_long_ones_alternate(monkeypatch):
    monkeypatch.setattr(turns, "_TURN_SECONDS", 60)
    lane, served = turns.Lane(1), []

    def run(had):
        lane.enter(had, had)
        served.append(had)
        lane.leave(had)

    lane.enter("first")
    with ThreadPoolExecutor(4) as pool:
        for waiting, had in enumerate([90, 1, 30, 0.2], 1):
            pool.submit(run, had)
            while len(lane._waiting) < waiting:
                time.sleep(0.001)
        lane.leave("first")
    assert served == [0.2, 1, 90, 30]


def test_a_click_is_pressed_only_if_it_has_lasted_and_others_wait(monkeypatch):
    with turns.Turn() as turn:
        monkeypatch.setattr(turns, "_PATIENT_SECONDS", -1)
        assert not turn.is_pressed
        monkeypatch.setitem(turns._LONG._waiting, "another", 0)
        assert turn.is_pressed
        monkeypatch.setattr(turns, "_PATIENT_SECONDS", 60)
        assert not turn.is_pressed


def test_in_a_crowd_the_model_page_leaves_its_verdict_to_the_summary_and_says_so(monkeypatch):
    monkeypatch.setattr(turns.Turn, "is_pressed", True)
    visit = Visit("wcgs", page="model")
    assert "Not checked yet" in visit.text and "The answer" not in visit.text
    assert "The answer holds" in visit.go("summary").text
    assert "The answer holds" in visit.go("model").text and "Not checked yet" not in visit.text
