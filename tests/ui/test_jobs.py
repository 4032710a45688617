"""Background jobs, and the confirmation of long work."""

import threading
import time

import pytest
from streamlit.testing.v1 import AppTest

from spkexplore.runtime.threads import Cancelled, map_threads, raise_if_cancelled
from spkexplore.ui import jobs, time_estimate
from spkexplore.ui.tab import TabState


def test_job_is_cancelled_when_its_arguments_change_or_it_is_no_longer_requested(monkeypatch):
    tab = TabState()
    monkeypatch.setattr(jobs, "get_tab_state", lambda: tab)
    monkeypatch.setattr(jobs, "_render_progress", lambda label: None)
    started, stopped = ([threading.Event() for _ in range(2)] for _ in range(2))

    def run_until_cancelled(index):
        started[index].set()
        with pytest.raises(Cancelled):
            while True:
                time.sleep(0.005)
                raise_if_cancelled()
        stopped[index].set()

    for index in (0, 1):
        with jobs.cancel_unused_jobs():
            assert jobs.run_in_background("Working", run_until_cancelled, index, timeout=0) is None
        assert started[index].wait(30)
    assert stopped[0].wait(30) and not stopped[1].is_set()
    with jobs.cancel_unused_jobs():
        pass
    assert stopped[1].wait(30) and not tab.jobs


def run_page(function, in_background, estimated_seconds):
    import streamlit as st

    from spkexplore.ui.frame import page
    from spkexplore.ui.jobs import run_in_background

    with page("Glossary"):
        if in_background:
            st.text(
                run_in_background("Sum", function, timeout=30, estimated_seconds=estimated_seconds)
            )
        else:
            st.text(function())


@pytest.fixture
def open_page(monkeypatch):
    monkeypatch.setattr("streamlit.page_link", lambda *args, **keywords: None)
    return lambda *args: AppTest.from_function(run_page, args=args, default_timeout=60).run()


def test_job_with_a_long_estimate_starts_only_after_confirmation(open_page):
    calls = []
    app = open_page(lambda: calls.append(1) or "done", True, 36 * 60)
    assert not calls and "about 36 minutes" in app.markdown[0].value
    assert app.button("start-Sum").click().run().text[0].value == "done"


@pytest.mark.parametrize("in_background", [True, False])
def test_work_that_is_extrapolated_as_long_stops_and_asks(open_page, monkeypatch, in_background):
    monkeypatch.setattr(time_estimate, "MIN_SAMPLE_SECONDS", 0.05)
    item_count, calls = [1_000_000], []

    def process_item(index):
        calls.append(time.sleep(0.01))

    def process_all():
        return len(map_threads(process_item, range(item_count[0]), label="Items"))

    app = open_page(process_all, in_background, None)
    assert len(calls) < 1000 and "this would take about" in app.markdown[0].value
    item_count[0] = 30
    monkeypatch.setattr(time_estimate, "MAX_UNCONFIRMED_SECONDS", 0)
    assert app.button[0].click().run().text[0].value == "30"
