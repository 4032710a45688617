"""Run a page in Streamlit's `AppTest`, with its background jobs."""

from concurrent.futures import wait

from streamlit.testing.v1 import AppTest

from spkexplore.runtime.paths import ROOT
from spkexplore.ui.navigation import find_page
from spkexplore.ui.tab import TabState


def run_until_idle(app_or_widget):
    """Rerun until no progress bar is drawn; fail on a traceback."""
    app = app_or_widget.run()
    for _ in range(20):
        assert not app.exception, app.exception[0].message
        if not app.get("progress"):
            return app
        wait([job.future for job in app.session_state["tab"].jobs.values()], timeout=300)
        app.run()
    raise AssertionError("The page still draws a progress bar after 20 reruns.")


def create_app(title, corpus=None, objects=None, **values):
    """Return the page, not yet run, with `corpus` as an upload and these control `values`."""
    app = AppTest.from_file(str(ROOT / "app.py"), default_timeout=300)
    app.switch_page(find_page(title).file)
    values = {name.replace("_", "-"): str(value) for name, value in values.items()}
    corpora = {"yours-1": corpus} if corpus else {}
    values |= {"corpus": "yours-1"} if corpus else {}
    app.session_state["tab"] = TabState(values, corpora=corpora, objects=objects or {})
    return app


def open_page(title, corpus=None, objects=None, **values):
    return run_until_idle(create_app(title, corpus, objects, **values))


def get_text(app):
    """Return all of the page's headings and prose."""
    kinds = (app.header, app.subheader, app.markdown, app.caption, app.success, app.error, app.info)
    return " ".join(element.value for kind in kinds for element in kind)
