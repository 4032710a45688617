"""Moving a live slider with Playwright's mouse, for browser tests and benchmarks."""

from typing import Any

_THUMB_WIDTH = 20


def get_slider(page: Any) -> Any:
    return page.locator(".live-slider").get_by_role("slider")


def locate_step(page: Any, index: int) -> tuple[float, float]:
    """The window coordinates of the thumb at step `index`."""
    slider = get_slider(page)
    box, fraction = slider.bounding_box(), index / int(slider.get_attribute("max"))
    x = box["x"] + _THUMB_WIDTH / 2 + (box["width"] - _THUMB_WIDTH) * fraction
    return x, box["y"] + box["height"] / 2


def hold_thumb(page: Any) -> None:
    move_thumb(page, int(get_slider(page).input_value()))
    page.mouse.down()


def move_thumb(page: Any, index: int) -> None:
    page.mouse.move(*locate_step(page, index))
