"""The style that all figures share.

Backgrounds are transparent and the greys are legible on white and on black, so one figure serves
both dashboard themes, a notebook and a report. The main systems have Okabe and Ito's
colour-blind-safe hues; the others also differ in their dash patterns.
"""

import html
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import plotly.graph_objects as go
from numpy.typing import ArrayLike

TARGET = "#3aa5dc"
IMPOSTOR = "#e69f00"
NEUTRAL = "#7d8590"
GRID = "rgba(125,133,144,0.2)"
FONT = '"Source Sans", "Source Sans Pro", system-ui, sans-serif'

_BLUE, _VERMILION, _GREEN, _PINK = "#2878d0", "#d55e00", "#009e73", "#cc79a7"
_GOLD, _VIOLET, _CYAN, _OLIVE = "#c9a000", "#8a63d2", "#33b1c9", "#8f9433"
PALETTE = (_BLUE, _VERMILION, _GREEN, _PINK, _GOLD, _VIOLET, _CYAN, _OLIVE)
# For systems that are not in `_STYLES`. No main system has one of these colours.
_FALLBACK_COLOURS = ("#b0359f", "#a9744f", _CYAN, _OLIVE, "#5b6bb5")
# Plotly's default dash patterns have gaps wide enough to hide a DET's steps.
_DASHES = {
    "dash": "7px,3px",
    "dashdot": "8px,3px,2px,3px",
    "longdash": "14px,3px",
    "longdashdot": "15px,3px,3px,3px",
}

_STYLES = {
    "gmm-ubm": (NEUTRAL, "solid"),
    "t-norm": (_VERMILION, "solid"),
    "pmc": (_PINK, "solid"),
    "ct-norm": (_BLUE, "solid"),
    "multi-snr-ct-norm": (_GREEN, "solid"),
    "robust": (_GOLD, "solid"),
    "neural": (_VIOLET, "solid"),
    "neural-ct-norm": ("#d4336b", "solid"),
    "fusion": ("#0f93a8", "solid"),
    "i-vector": ("#7a9a01", "dashdot"),
    "full-pmc": (_VIOLET, "dash"),
    "bilateral": (_CYAN, "solid"),
    "gmm-svm": (_OLIVE, "solid"),
    "z-norm": ("#b8860b", "dash"),
    "cohort-norm": ("#a9744f", "dashdot"),
    "ucn": ("#ee8866", "longdash"),
    "at-norm": ("#cc3311", "dash"),
    "pmc-svm": ("#aa4499", "dash"),
    "multi-snr-gmm": ("#44aa99", "dashdot"),
    "fast-ct-norm": ("#5fae4b", "dash"),
    "matched": ("#6b7fa3", "longdash"),
    "vq": ("#b39b72", "longdashdot"),
    "decoupled-gmm": ("#9c8aa5", "dashdot"),
    "spectral-subtraction": ("#ee6677", "dashdot"),
    "wiener": ("#6699cc", "dash"),
    "score-pruning": ("#b5546b", "longdashdot"),
    # A text-dependent system's hue is near that of its GMM counterpart.
    "hmm": ("#e0702a", "longdash"),
    "pmc-hmm": ("#c2609a", "longdash"),
    "selected-hmm": ("#1fae85", "longdash"),
    "composite-hmm": ("#9157d6", "longdash"),
    "log-add-hmm": ("#4d6fe0", "dash"),
    "learned-hmm": ("#2fa3c4", "dashdot"),
    "derivatives-hmm": ("#a39a2c", "dash"),
    "tracking-hmm": ("#1f9e5a", "solid"),
    "edited-hmm": ("#d9a520", "solid"),
    "any-noise-hmm": ("#d4566b", "longdashdot"),
    "matched-hmm": ("#8b95a5", "longdashdot"),
}


def get_system_line(name: str) -> dict[str, Any]:
    """The Plotly `line` for the system `name`. An unlisted name gets a style from its hash."""
    if name in _STYLES:
        colour, dash = _STYLES[name]
    else:
        base_colour = _STYLES.get(name.partition("+")[0], ("", ""))[0]
        colours = [colour for colour in _FALLBACK_COLOURS if colour != base_colour]
        dash_index, colour_index = divmod(zlib.crc32(name.encode()), len(colours))
        colour, dash = colours[colour_index], list(_DASHES)[dash_index % len(_DASHES)]
    return {"color": colour, "dash": _DASHES.get(dash, dash), "width": 3}


def assign_system_lines(names: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Each name's line in one figure. Of two equal lines, the later changes its dash pattern."""
    lines: dict[str, dict[str, Any]] = {}
    for name in dict.fromkeys(names):
        line = get_system_line(name)
        candidates = (line | {"dash": dash} for dash in (line["dash"], "solid", *_DASHES.values()))
        lines[name] = next((each for each in candidates if each not in lines.values()), line)
    return lines


def get_system_colour(name: str) -> str:
    """A system's colour, as #rrggbb."""
    return get_system_line(name)["color"]


def apply_opacity(colour: str, opacity: float) -> str:
    """Convert a #rrggbb `colour` to rgba() with `opacity` in [0, 1]."""
    return "rgba({},{},{},{})".format(*bytes.fromhex(colour[1:]), opacity)


def escape_text(text: str) -> str:
    """Escape `text` for a title, legend or hover label, where Plotly parses tags, %{…} and $…$."""
    return html.escape(text, quote=False).replace("%{", "&#37;{").replace("$", "&#36;")


def round_values(values: ArrayLike, decimals: int = 3) -> Any:
    """Round `values` and return them as lists, to keep the JSON small."""
    return np.round(np.asarray(values, np.float64), decimals).tolist()


def pack_array(values: ArrayLike) -> Any:
    """Convert `values` to float32, which Plotly serializes as base64. NaN breaks a line."""
    return np.asarray(values, np.float32)


def build_axis(title: str | None = None, **options: Any) -> dict[str, Any]:
    """Build an axis for `build_figure`; `options` are plotly.js axis attributes."""
    return ({"title": {"text": title}} if title else {}) | options


_AXIS = {
    "gridcolor": GRID,
    "linecolor": GRID,
    "zeroline": False,
    "automargin": True,
    "title": {"standoff": 8, "font": {"size": 14}},
}
TEMPLATE = {
    "layout": {
        "paper_bgcolor": "rgba(0,0,0,0)",
        "plot_bgcolor": "rgba(0,0,0,0)",
        "font": {"family": FONT, "size": 14, "color": NEUTRAL},
        "colorway": PALETTE,
        "margin": {"l": 56, "r": 12, "t": 32, "b": 48},
        "legend": {"orientation": "h", "x": 0, "y": 1, "yanchor": "bottom"},
        "title": {"x": 0, "font": {"size": 16}},
        "hovermode": "closest",
        "modebar": {
            "bgcolor": "rgba(0,0,0,0)",
            "color": NEUTRAL,
            "activecolor": _BLUE,
            "remove": ["sendChartToCloud"],
        },
        "xaxis": _AXIS,
        "yaxis": _AXIS,
    }
}


def build_figure(
    traces: Iterable[Mapping[str, Any]] = (), *, height: int = 360, **layout: Any
) -> Any:
    """Build a `go.Figure` with `TEMPLATE` from dictionaries of plotly.js attributes.

    `traces` and `layout` are not validated, which would take longer than scoring the corpus, so
    write `marker={"size": 4}`, not `marker_size=4`. Later updates are validated as usual.
    """
    layout = {"template": TEMPLATE, "height": height} | layout
    figure = go.Figure({"data": list(traces), "layout": layout}, _validate=False)
    for part in (figure, figure.layout, *figure.data):
        part._validate = True
    return figure


def serialize_figure(figure: Any) -> str:
    """Serialize `figure` to JSON with "<" escaped, so that it is safe inside a script element."""
    return figure.to_json(validate=False)
