"""The exception for invalid user input, which is shown without a traceback."""


class InputError(ValueError):
    """Invalid user input. The message names the input, the cause and the fix."""


def require_between(name: str, value: float, low: float, high: float) -> None:
    """Raise `InputError` unless `low <= value <= high`. NaN is refused."""
    if not low <= value <= high:
        raise InputError(f"{name} must be between {low:,} and {high:,}, not {value}.")


class MissingModelError(InputError):
    """A neural system was requested before its model was downloaded. Pages offer the download."""
