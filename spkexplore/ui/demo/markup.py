"""HTML fragments that the scenes share, styled by `web/demo.css`."""

from html import escape

from spkexplore.teaching.scenarios import OperatingPoint


def format_verdict(is_accepted: bool, label: str = "") -> str:
    """Return the decision on one trial, after an optional `label` that identifies the trial."""
    kind, text = (
        ("accepted", "<b>Recognised.</b> Welcome back.")
        if is_accepted
        else ("rejected", "<b>Not recognised.</b> Access refused.")
    )
    prefix = f"<small>{escape(label)}</small>" if label else ""
    return f'<div class="demo-verdict {kind}" role="status">{prefix}{text}</div>'


def format_dot_grid(percent: float, labels: tuple[str, str]) -> str:
    """Return 100 marks, of which `percent` are errors; `labels` name the rest and the errors."""
    error_count = round(percent)
    marks = "<i></i>" * (100 - error_count) + '<i class="error"></i>' * error_count
    return (
        f'<div class="demo-legend"><span><i></i>{100 - error_count} {labels[0]}</span>'
        f'<span><i class="error"></i>{error_count} {labels[1]}</span></div>'
        f'<div class="demo-grid" aria-hidden="true">{marks}</div>'
    )


def format_error_rates(point: OperatingPoint) -> str:
    """Return the FRR as a dot grid, and the FAR as a sentence under it."""
    grid = format_dot_grid(point.frr, ("get in", "turned away"))
    return f'{grid}<p class="demo-far">Of 100 impostors, <b>{point.far:.1f}</b> get in.</p>'
