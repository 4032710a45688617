"""Check an installed copy, away from the checkout: python -m tests.installed_copy SPKEXPLORE"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.browser.serving import ROOT, launch_chromium, run_server, wait_until_idle


def check_installation(program, directory):
    rows = subprocess.check_output(
        [program, "evaluate", "--system", "ct-norm", "--json"], cwd=directory
    )
    assert 0 < json.loads(rows)[0]["eer"] < 15
    subprocess.check_output([program, "notebooks", "lessons"], cwd=directory)
    written = {path.name for path in (directory / "lessons").glob("*.ipynb")}
    assert written == {path.name for path in (ROOT / "notebooks").glob("*.ipynb")}
    with (
        run_server(program=[program], working_directory=directory) as (address, _),
        launch_chromium() as browser,
    ):
        page = browser.new_page()
        for name in ("", "Explorer", "Changing_SNR"):  # Between them, all of the built-in data.
            page.goto(f"{address}/{name}")
            wait_until_idle(page, 300)
            assert page.locator(".js-plotly-plot, .sounds").count() > 0, name
    print("The installed copy works.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty:
        check_installation(sys.argv[1], Path(empty))
