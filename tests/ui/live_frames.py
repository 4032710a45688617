"""What a page with a live slider sends to the browser, read from an `AppTest`."""

import json


def get_frame(app):
    """The frame of the last run, or {} if it drew none."""
    for element in app.get("bidi_component"):
        if element.proto.id.endswith("live-frame"):
            return json.loads(json.loads(element.proto.bytes)["frame"])
    return {}


def get_tile_values(app):
    return [text.rstrip("%") for slot, text in get_frame(app).items() if slot.startswith("eer:")]
