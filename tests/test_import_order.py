"""Data flows down the layers: a module imports only from its own and those before it."""

import ast
import subprocess
import sys
from importlib.util import resolve_name

from spkexplore.runtime.paths import PACKAGE

LAYERS = [
    "errors", "units", "runtime", "audio", "corpus", "features", "models", "compensation",
    "scoring", "systems", "experiment", "io", "teaching", "plots", "ui", "commands", "cli",
    "__main__",
]  # fmt: skip
MODULES = [
    path.relative_to(PACKAGE).with_suffix("")
    for path in PACKAGE.rglob("*.py")
    if path != PACKAGE / "__init__.py" and "bundle" not in path.relative_to(PACKAGE).parts
]


def list_imports(module):
    """The dotted parts of everything imported, inside functions too."""
    package = ".".join(["spkexplore", *module.parts[:-1]])
    for node in ast.walk(ast.parse((PACKAGE / f"{module}.py").read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            source = resolve_name("." * node.level + (node.module or ""), package)
            yield from ([*source.split("."), alias.name] for alias in node.names)


def test_every_module_belongs_to_a_layer():
    assert {module.parts[0] for module in MODULES} == set(LAYERS)


def test_no_module_imports_from_a_later_layer():
    upward = [
        f"{module} imports {'.'.join(name)}"
        for module in MODULES
        for name in list_imports(module)
        if name[0] == "spkexplore"
        and name[1:2] not in ([], ["__version__"])
        and name[1] not in LAYERS[: LAYERS.index(module.parts[0]) + 1]
    ]
    assert upward == []


def test_only_the_interface_and_its_launcher_import_streamlit():
    users = {m for m in MODULES if any(name[0] == "streamlit" for name in list_imports(m))}
    assert {m.as_posix() for m in users if m.parts[0] != "ui"} <= {"commands/_dashboard"}


def test_help_loads_no_numerical_library():
    code = "import sys, spkexplore.cli as c; c.build_parser(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"numpy", "streamlit", "rich", "av"} & set(loaded)
