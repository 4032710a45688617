"""Computing the pages' default views while the server is idle."""

import logging
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError

from spkexplore.ui import lesson_defaults
from spkexplore.ui.scheduler import Priority, is_prefetch_enabled, submit_job
lazy from spkexplore.experiment.evaluation import evaluate
lazy from spkexplore.ui.explorer import defaults as explorer_defaults
lazy from spkexplore.ui.sweeps import compute_default_view


def _load_default_models() -> None:
    evaluate(systems="t-norm")


def _compute_results_view() -> None:
    compute_default_view()


# Each computes a page's default view under the page's own cache keys. They run in this order.
DEFAULT_VIEWS: tuple[Callable[[], object], ...] = (
    lambda: explorer_defaults.compute_first_frame(),
    lesson_defaults.compute_demo_view,
    lesson_defaults.compute_beating_the_thesis_view,
    lesson_defaults.compute_changing_snr_view,
    _compute_results_view,
    lambda: explorer_defaults.compute_all_frames(),
)


def warm_views(views: Sequence[Callable[[], object]]) -> None:
    """Call each of `views` at idle priority, again after each interruption, until it completes."""
    for view in views:
        while True:
            try:
                submit_job(view, Priority.IDLE).future.result()
            except CancelledError:
                continue
            except Exception as error:  # Its page reports the error in full.
                logging.getLogger(__name__).warning("A default view failed: %r", error)
            break


def start_warm_up() -> None:
    """Load the models that nearly every page needs while the browser opens, and then the rest."""
    submit_job(_load_default_models, Priority.PREFETCH)
    if is_prefetch_enabled():
        threading.Thread(None, warm_views, "warm-up", (DEFAULT_VIEWS,), daemon=True).start()
