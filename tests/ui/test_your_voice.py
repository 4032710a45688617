"""The Your voice page, and the Explorer's verdict."""

import gc
import weakref
from dataclasses import replace

from spkexplore.experiment.verification import load_voice
from spkexplore.runtime.cache_key import create_private_scope
from spkexplore.runtime.memo import MEMORY_CACHE
from tests.ui.page_runner import open_page, run_until_idle


def load_private_copies(voices, speaker, count):
    recordings = voices.test.of(speaker)[:count]
    return [load_voice(replace(each.audio, scopes=create_private_scope())) for each in recordings]


def test_forget_button_releases_the_voices_and_their_results(voices):
    speech = load_private_copies(voices, "dutch-pictures", 6)
    other = load_private_copies(voices, "czech-actor-1", 1)
    scopes = [weakref.ref(scope) for each in (*speech, *other) for scope in each.scopes]
    objects = {
        "voices:people": {"**x**": speech[:5], "<b>x</b>": other},
        "voices:your-voice-test": speech[5:],
    }
    del speech, other
    app = open_page("Your voice", objects=objects, snr=-10)
    assert r"Is it **\*\*x\*\***? Yes" in app.success[0].value
    used_bytes = MEMORY_CACHE.used_bytes
    run_until_idle(
        next(button for button in app.button if button.label == "Forget every voice").click()
    )
    gc.collect()
    assert not app.success and not any(scope() for scope in scopes)
    assert MEMORY_CACHE.used_bytes < used_bytes


def test_claim_survives_an_enrolment_and_names_the_better_match(voices):
    ada, bob = (load_private_copies(voices, s, 6) for s in ("dutch-pictures", "czech-actor-1"))
    people = {"Ada": ada[:5], "Bob": bob[:4]}
    objects = {"voices:people": people, "voices:your-voice-test": ada[5:]}
    app = open_page("Your voice", objects=objects, snr=30)
    run_until_idle(app.selectbox(key="claimed-person").select("Bob"))
    people["Cy"] = bob[4:]
    run_until_idle(app)
    assert "Is it **Bob**? No: it is **Ada**." in app.error[0].value
    assert not app.success


def test_explorer_verdict_says_whether_noise_was_added(voices):
    speech = load_private_copies(voices, "dutch-pictures", 6)
    objects = {"voices:enrol": speech[:5], "voices:test": speech[5:]}
    settings = {"utterance": "yours", "noise": "street", "snr": 15, "systems": "gmm-ubm"}
    app = open_page("Explorer", objects=objects, **settings)
    assert "**Same speaker**, with street at 15 dB added." in app.success[0].value
    run_until_idle(
        next(each for each in app.toggle if "Add the noise" in each.label).set_value(False)
    )
    assert "**Same speaker**, as recorded." in app.success[0].value
