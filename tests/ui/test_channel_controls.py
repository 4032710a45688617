import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

from spkexplore import Condition, Settings, inspect_trial
from spkexplore.audio.channels import CHANNEL_NAMES
from spkexplore.ui.tab import TabState


def render_condition():
    import streamlit as st

    from spkexplore import load_noise
    from spkexplore.ui import controls

    st.session_state["condition"] = controls.select_condition(load_noise("white"), 5)


def test_url_gives_ordered_channels_on_either_side():
    app = AppTest.from_function(render_condition, default_timeout=60)
    app.session_state["tab"] = tab = TabState()
    tab.values |= {"channel": "room:0.8,GSM", "enrol-channel": "no-such-codec"}
    condition = app.run().session_state["condition"]
    assert (condition.channel, condition.enrol_channel) == (("room:0.8", "gsm"), ())


@pytest.mark.parametrize("name", CHANNEL_NAMES)
def test_channel_is_audible_on_its_own_side_only(small_corpus, name):
    def get_sounds(**channels):
        settings = Settings(mixtures=8, rate=8_000)
        test, claim = small_corpus.test[0], small_corpus.enrol.speakers[0]
        trial = inspect_trial(
            small_corpus,
            Condition(**channels),
            "gmm-ubm",
            test=test,
            claim=claim,
            settings=settings,
        )
        return trial.get_test_audio().samples, trial.get_enrolment_audio().samples

    plain = get_sounds()
    for side, sounds in enumerate([get_sounds(channel=name), get_sounds(enrol_channel=name)]):
        assert not np.allclose(sounds[side], plain[side], atol=1e-4)
        np.testing.assert_array_equal(sounds[1 - side], plain[1 - side])
