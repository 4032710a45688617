"""The Save menu: a report, the scores as CSV, and the Python that reproduces them."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import streamlit as st

from spkexplore.audio.sound import Audio
from spkexplore.experiment.result import Result
from spkexplore.io.report import build_html_report
from spkexplore.io.scores_csv import encode_scores_csv
from spkexplore.io.script import build_python_script
from spkexplore.scoring.metrics import DEFAULT_COSTS, Costs


def render_save_menu(
    results: Mapping[str, Result],
    build_figures: Callable[[], Sequence[tuple[str, str, Any]]],
    build_details: Callable[[], Mapping[str, str]],
    build_sounds: Callable[[], Mapping[str, Audio]],
    *,
    costs: Costs = DEFAULT_COSTS,
) -> None:
    """A button that opens the downloads. Each file is made only when it is asked for.

    `results` share one condition, and `build_figures` returns (heading, caption, figure) tuples.
    """
    script = build_python_script(results, costs)

    def render_report_button(label: str, has_audio: bool, help_text: str) -> None:
        def build_report() -> str:
            sounds = build_sounds() if has_audio else None
            return build_html_report(
                results,
                build_figures(),
                costs=costs,
                sounds=sounds,
                script=script,
                details=build_details(),
            )

        st.download_button(
            label,
            build_report,
            "spkexplore-report.html",
            "text/html",
            help=help_text,
            on_click="ignore",
        )

    with st.popover("Save", icon=":material/download:", key="takeaway"):
        with st.container(horizontal=True):
            render_report_button(
                "Report", False, "One HTML file with the figures, the numbers and the settings."
            )
            render_report_button(
                "Report with audio", True, "Whoever gets the file gets these voices too."
            )
            st.download_button(
                "Scores as CSV",
                lambda: encode_scores_csv(results),
                "spkexplore-scores.csv",
                "text/csv",
                help="Every trial's score under each system.",
                on_click="ignore",
            )
        st.caption(
            "For SVG or PNG, point at a figure or tab to it. This Python gives the same numbers; "
            "put the path of any corpus or noise of your own in place of its name."
        )
        st.code(script)
