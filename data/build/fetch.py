"""Download the source packages and unpack each into its own directory below SOURCES.

Needs Debian 12's apt-get and dpkg-deb, npm, and 5 GB of disk. Nothing is installed.
"""

import subprocess
import sys
from pathlib import Path

from .packages import DEBIAN, KOKORO


def main(sources: Path) -> None:
    """Fetch the pinned version of each package."""

    def run_command(*command: str) -> None:
        subprocess.run(command, cwd=sources, check=True)

    (sources / "kokoro-js").mkdir(parents=True, exist_ok=True)
    for name, package in DEBIAN.items():
        run_command("apt-get", "download", f"{name}={package.version}")
        run_command("dpkg-deb", "--extract", next(sources.glob(f"{name}_*.deb")).name, name)
    run_command("npm", "pack", f"kokoro-js@{KOKORO.version}")
    run_command(
        "tar", "xzf", f"kokoro-js-{KOKORO.version}.tgz", "-C", "kokoro-js", "--strip-components=1"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
