import subprocess
import sys

import pytest

from spkexplore import SYSTEMS, Audio, load_noise
from spkexplore.runtime.fingerprint import EXTERNAL_CODE, compute_fingerprint

# Each defines `value`, whose behaviour depends on the number that replaces NUMBER.
DEFINITIONS = {
    "constant": "value = lambda x: x * NUMBER",
    "default": "def value(x, gain=NUMBER): return x * gain",
    "global": "GAIN = NUMBER\nvalue = lambda x: [each * GAIN for each in x]",
    "helper": "def helper(): return NUMBER\ndef value(): return helper()",
    "closure": "value = (lambda gain: lambda x: x * gain)(NUMBER)",
    "partial": "import functools\nvalue = functools.partial(pow, exp=NUMBER)",
    "cached": "import functools\nf = functools.cache(lambda: NUMBER)\nvalue = lambda: f()",
    "numba": "import numba\nvalue = numba.njit(lambda x: x * NUMBER)",
    "vectorised": "import numpy\nvalue = numpy.vectorize(lambda x: x * NUMBER)",
    "array": "import numpy\nweights = numpy.full(9, NUMBER)\nvalue = lambda x: x @ weights",
    "inherited": "class A:\n def f(self): return NUMBER\nclass B(A): pass\nvalue = B()",
    "property": "class A:\n @property\n def f(self): return NUMBER\nvalue = A()",
    "static": "class A:\n @staticmethod\n def f(): return NUMBER\nvalue = A",
    "attribute": "class A:\n def f(self): pass\na = A()\na.x = {NUMBER}\nvalue = a.f",
    "slots": "import dataclasses as d\nvalue = d.make_dataclass('A', ['x'], slots=True)(NUMBER)",
    "estimator": "from sklearn.svm import SVR\nvalue = SVR().fit([[0], [1]], [0, NUMBER])",
    "wraps": "import functools, json\nvalue = functools.wraps(json.dumps)(lambda x: NUMBER)",
    "dynamic": "import abc\nvalue = type('A', (abc.ABC,), {'f': lambda self: NUMBER})()",
    "recursive": "def value(n): return value(n - 1) if n else NUMBER",
}  # fmt: skip


def compute_digest(source):
    namespace = {"__name__": "__main__"}
    exec(source, namespace)
    return compute_fingerprint(namespace["value"]).digest


@pytest.mark.parametrize("source", DEFINITIONS.values(), ids=DEFINITIONS)
def test_digest_changes_if_and_only_if_the_definition_does(source):
    first, repeated, edited = (compute_digest(source.replace("NUMBER", n)) for n in "223")
    assert first == repeated != edited


@pytest.mark.parametrize(
    "source",
    [
        "import pathlib\nvalue = pathlib.Path('weights/a.txt')",
        "import pathlib\nvalue = pathlib.Path('weights')",
        "value = lambda: open('weights/a.txt').read()",
    ],
)
def test_digest_follows_the_content_of_named_files(source, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "weights").mkdir()
    digests = set()
    for text in ("1", "22"):
        (tmp_path / "weights/a.txt").write_text(text)
        digests |= {compute_digest(source), compute_digest(source)}
    assert len(digests) == 2


def test_digest_follows_a_module_imported_inside_a_function(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    digests = set()
    for text in ("GAIN = 1", "GAIN = 22"):
        (tmp_path / "own_helper.py").write_text(text)
        digests.add(compute_digest("def value():\n import own_helper\n return own_helper.GAIN"))
        del sys.modules["own_helper"]
    assert len(digests) == 2


def test_digest_follows_a_named_environment_variable(monkeypatch):
    digests = set()
    for text in "12":
        monkeypatch.setenv("OWN_GAIN", text)
        digests.add(compute_digest("import os\nvalue = lambda: os.environ['OWN_GAIN']"))
    assert len(digests) == 2


def test_object_that_cannot_be_inspected_never_repeats_its_digest():
    generator = (number for number in range(3))
    assert compute_fingerprint(generator).digest != compute_fingerprint(generator).digest


def test_only_external_code_and_private_audio_have_scopes():
    assert not any(system.cache_key.scopes for system in SYSTEMS.values())
    assert compute_fingerprint(lambda: 0).scopes == {EXTERNAL_CODE}
    first, second = (Audio(load_noise("white").samples, 16_000) for _ in range(2))
    assert compute_fingerprint(first).scopes == first.scopes
    assert compute_fingerprint(first).digest == compute_fingerprint(second).digest


def test_digest_is_the_same_in_another_process():
    source = "import numpy\nNAMES = {'a', 'b', 'c'}\nvalue = lambda x: numpy.sum(x) in NAMES"
    script = (
        f"from spkexplore.runtime.fingerprint import compute_fingerprint\n{source}\n"
        "print(compute_fingerprint(value).digest)"
    )
    output = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert output.strip() == compute_digest(source)
