"""Controls whose values persist across pages and are mirrored in the URL's query.

A value is stored serialized, under the control's name; pages that use one name share one value.
Text that a control cannot parse gives its default. A teacher's link, `?show=snr,noise`, hides the
page's other controls, which still return their values.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache, partial
from inspect import signature
from typing import Any, Literal

import streamlit as st

from spkexplore.ui import streamlit_internals
from spkexplore.ui.missing import raise_if_missing
from spkexplore.ui.tab import get_tab_state
from spkexplore.ui.text import escape_markdown

type Options[Value] = Mapping[Value, str] | Sequence[Value]

_NAME_PATTERN = re.compile(r"(?!embed)[a-z][\w-]{0,39}")
_MAX_VALUE_COUNT, _MAX_VALUE_LENGTH = 200, 600
_PAGE_LOCAL_NAMES = {"term"}  # These controls are reset when their page is left.
_is_collapsed = ContextVar("is_collapsed", default=False)


def serialize_value(value: Any) -> str:
    """`value` as text for the URL."""
    if isinstance(value, list | tuple):
        return ",".join(map(serialize_value, value))
    if isinstance(value, bool):
        return "on" if value else "off"
    return "none" if value is None else f"{value:.10g}" if isinstance(value, float) else str(value)


def load_query_params(page: str) -> None:
    """Read the URL on arrival at `page`, and update the URL. A link adds to the values that are
    set already, but the browser's Back and Forward restore theirs exactly."""
    tab = get_tab_state()
    if is_restoring := streamlit_internals.is_history_navigation():
        tab.values = {}
    if is_restoring or page != tab.page:
        if tab.page:
            tab.values = {k: v for k, v in tab.values.items() if k not in _PAGE_LOCAL_NAMES}
        tab.values |= {
            name: text
            for name, text in list(st.query_params.items())[:_MAX_VALUE_COUNT]
            if _NAME_PATTERN.fullmatch(name) and len(text) <= _MAX_VALUE_LENGTH
        }
        if "show" in st.query_params:
            tab.lesson_page = page
    tab.page, tab.controls = page, {}
    _write_query_params()


def get_query_params() -> dict[str, str]:
    """The query that reproduces this view."""
    tab = get_tab_state()
    return {k: v for k, v in tab.values.items() if k != "show" or tab.page == tab.lesson_page}


def _write_query_params() -> None:
    if st.query_params.to_dict() != (query := get_query_params()):
        st.query_params.from_dict(query)


def set_values(values: Mapping[str, Any]) -> None:
    """Set controls by name. Call it from a callback, or before they are drawn."""
    get_tab_state().values.update({name: serialize_value(value) for name, value in values.items()})
    _write_query_params()


def reset_values(names: Iterable[str]) -> None:
    """Return the controls in `names` to their defaults."""
    for name in list(names):
        get_tab_state().values.pop(name, None)
    _write_query_params()


def is_visible(*names: str) -> bool:
    """Whether any of these controls is drawn: not hidden by a teacher's link, or collapsed."""
    shown_names = get_query_params().get("show")
    is_shown = shown_names is None or not set(names).isdisjoint(shown_names.split(","))
    return is_shown and not _is_collapsed.get()


def read_value[Value](name: str, parse: Callable[[str], Value], default: Value) -> Value:
    """A control's value, without drawing it; `default` if `parse` raises ValueError or KeyError."""
    try:
        return parse(get_tab_state().values[name])
    except KeyError, ValueError:
        return default


def render_control[Value](
    widget: Callable[..., Any],
    name: str,
    label: str,
    parse: Callable[[str], Value],
    default: Value,
    **options: Any,
) -> Value:
    """Draw any Streamlit widget as a persistent control, and return its value."""
    value, key = read_value(name, parse, default), f"control-{name}"
    get_tab_state().controls[name] = label
    if is_visible(name):
        if key not in st.session_state or st.session_state[key] != value:
            st.session_state[key] = value
        options |= _get_initial_value_argument(widget, value)
        widget(label, key=key, on_change=partial(_handle_change, name, key, value), **options)
    return value


def _handle_change(name: str, key: str, drawn_value: Any) -> None:
    """A real change reruns the control's own fragment. One that arrives with another fragment,
    such as a progress bar, is from a browser that has not yet received `drawn_value`."""
    fragment_ids = streamlit_internals.get_running_fragment_ids()
    if fragment_ids and streamlit_internals.get_current_fragment_id() not in fragment_ids:
        st.session_state[key] = drawn_value
    else:
        set_values({name: st.session_state[key]})


def _get_initial_value_argument(widget: Callable[..., Any], value: Any) -> dict[str, Any]:
    """The keyword that gives `widget` its initial value. A value set through the session state is
    sent only once, and is lost if that run is superseded before the browser has drawn it."""
    parameter = _find_value_parameter(getattr(widget, "func", widget))
    if isinstance(widget, partial) and parameter == "index":
        value = widget.keywords["options"].index(value)
    return {parameter: value}


@cache
def _find_value_parameter(widget: Callable[..., Any]) -> str:
    return min({"index", "default", "value"} & set(signature(widget).parameters))


def make_range_parser[Number: (int, float)](low: Number, high: Number) -> Callable[[str], Number]:
    """A parser of numbers of the limits' type, which clamps them to [`low`, `high`]."""

    def parse(text: str) -> Number:
        if not math.isfinite(value := float(text)):
            raise ValueError(text)
        return type(low)(min(max(value, low), high))

    return parse


def render_slider[Number: (int, float)](
    name: str, label: str, low: Number, high: Number, default: Number, *, help: str, **options: Any
) -> Number:
    """Draw a slider; `options`, such as `step` and `format`, go to `st.slider`. The limits widen to
    hundredths: the browser rounds longer ones, and a move to just outside them is ignored."""
    low = type(low)(math.floor(round(100 * low, 6)) / 100)
    high = type(high)(math.ceil(round(100 * high, 6)) / 100)
    widget, parse = partial(st.slider, min_value=low, max_value=high), make_range_parser(low, high)
    return render_control(widget, name, label, parse, default, help=help, **options)


def render_number_input[Number: (int, float)](
    name: str, label: str, low: Number, high: Number, default: Number, *, help: str, **options: Any
) -> Number:
    widget = partial(st.number_input, min_value=low, max_value=high)
    parse = make_range_parser(low, high)
    return render_control(widget, name, label, parse, default, help=help, **options)


def render_toggle(
    name: str, label: str, default: bool = False, *, help: str, **options: Any
) -> bool:
    parse = {"on": True, "off": False}.__getitem__
    return render_control(st.toggle, name, label, parse, default, help=help, **options)


def _index_options[Value](
    name: str, options: Options[Value], serialize: Callable[[Any], str] = serialize_value
) -> tuple[dict[str, Value], dict[str, str]]:
    """The options and their labels, by serialized value. Streamlit needs distinct labels."""
    labels: dict[str, str] = {}
    used_labels = set()
    for option in options:
        label = options[option] if isinstance(options, Mapping) else serialize_value(option)
        while label in used_labels:
            label += "′"
        used_labels.add(label)
        labels[serialize(option)] = label
    for text in get_tab_state().values.get(name, "").split(","):
        if text not in labels:
            raise_if_missing(name, text)
    return {serialize(option): option for option in options}, labels


def render_choice[Value](
    name: str,
    label: str,
    options: Options[Value],
    default: Any = ...,
    *,
    help: str,
    kind: Literal["menu", "buttons", "radio", "slider"] = "menu",
    serialize: Callable[[Any], str] = serialize_value,
    **widget_options: Any,
) -> Value:
    """Draw a choice of one of `options`, which may map each value to its label. `default` is the
    first unless given. `serialize` gives a value's text in the URL."""
    values, labels = _index_options(name, options, serialize)
    widgets: dict[str, Callable[..., Any]] = {
        "menu": st.selectbox,
        "buttons": partial(st.segmented_control, required=True),
        "radio": st.radio,
        "slider": st.select_slider,
    }
    if kind in ("buttons", "radio"):  # These render their labels as Markdown.
        labels = {text: escape_markdown(each) for text, each in labels.items()}
    if kind == "slider" and len(values) < 2:
        kind = "menu"
    widget = partial(
        widgets[kind], options=list(values), format_func=labels.get, help=help, **widget_options
    )
    initial = serialize(default) if serialize(default) in values else next(iter(values))
    return values[render_control(widget, name, label, lambda t: serialize(values[t]), initial)]


def render_multiselect[Value](
    name: str,
    label: str,
    options: Options[Value],
    default: Sequence[Value],
    *,
    help: str,
    **widget_options: Any,
) -> list[Value]:
    """Draw a choice of zero or more of `options`."""
    values, labels = _index_options(name, options)

    def parse(text: str) -> list[str]:
        valid_texts = [each for each in dict.fromkeys(text.split(",")) if each in values]
        if text and not valid_texts:
            raise ValueError(text)
        return valid_texts

    widget = partial(
        st.multiselect,
        options=list(values),
        format_func=labels.get,
        select_all=False,
        help=help,
        **widget_options,
    )
    initial = [text for text in map(serialize_value, default) if text in values]
    return [values[text] for text in render_control(widget, name, label, parse, initial)]


@contextmanager
def render_expander(label: str, *names: str, compact: bool = False) -> Iterator[None]:
    """An expander for the controls in `names`, omitted if a teacher's link hides them all. While it
    is collapsed they return their values without being drawn, which makes the page faster."""
    if not is_visible(*names):
        yield
        return
    kind: Literal["compact", "default"] = "compact" if compact else "default"
    expander = st.expander(label, key=f"fold-{label}", type=kind, on_change="rerun")
    with _is_collapsed.set(not expander.open), expander:
        yield
