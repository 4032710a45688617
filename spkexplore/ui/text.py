"""Escaping users' text for Streamlit's Markdown."""

import re

_PUNCTUATION = re.compile(r"[!-/:-@\[-`{-~]")
# Links, emoji, icons and arrows are detected after unescaping, so a word joiner interrupts them.
_AUTOFORMAT_BOUNDARY = re.compile(
    r"(?<=[:@])(?=\S)|(?<=www)(?=\.)|(?<=[-<>~])(?=[->=])", re.IGNORECASE
)


def escape_markdown(text: object) -> str:
    """`text` on one line, escaped to render literally in labels, captions and messages."""
    joined = _AUTOFORMAT_BOUNDARY.sub("\u2060", " ".join(str(text).split()))
    return _PUNCTUATION.sub(r"\\\g<0>", joined)
