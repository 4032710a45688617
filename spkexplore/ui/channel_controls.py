"""The controls that pass the tests and the enrolments through simulated channels."""

from functools import partial

import streamlit as st

from spkexplore.audio.channels import CHANNEL_NAMES, MAX_CHANNEL_COUNT, parse_channels
from spkexplore.ui import state


def _parse_names(text: str) -> list[str]:
    return list(dict.fromkeys(channel.name for channel in parse_channels(text)))


def _select_chain(name: str, label: str, help_text: str) -> tuple[str, ...]:
    """A link may name a channel with any parameter, such as `room:0.8`, which joins the menu."""
    names = dict.fromkeys([*CHANNEL_NAMES, *state.read_value(name, _parse_names, list[str]())])
    labels = {each: parse_channels(each)[0].label for each in names}
    widget = partial(
        st.multiselect,
        options=list(labels),
        format_func=labels.get,
        placeholder="none",
        max_selections=MAX_CHANNEL_COUNT,
        select_all=False,
        wrap=True,
        help=f"{help_text} Several are applied in the order chosen. After a telephone codec, on "
        "either side, both sides are analysed at 8 kHz.",
    )
    return tuple(state.render_control(widget, name, label, _parse_names, []))


def select_channels() -> dict[str, tuple[str, ...]]:
    """Return the `channel` and `enrol_channel` of a `Condition`."""
    return {
        "channel": _select_chain("channel", "Channel of the tests", "What the tests pass through."),
        "enrol_channel": _select_chain(
            "enrol-channel", "Channel at enrolment", "A call centre enrols by phone too."
        ),
    }
