"""Write data/MANIFEST.tsv, a row for each audio file, and copy the licences into data/licences."""

import shutil
import sys
from pathlib import Path

from .noise import RECORDED
from .packages import DEBIAN, KOKORO
from .simulate import TALKERS
from .sound import DATA, write_table
from .speakers import SPEAKERS

COMMON_LICENCES = Path("/usr/share/common-licenses")


def get_origin(path: Path) -> tuple[str, ...]:
    """The (kind, package, version, author, licence) of a file, by its path below data/."""
    if path.parts[0] == "digits":
        return ("synthetic", "kokoro-js", *KOKORO)
    if path.parts[0] == "voices":
        name = next(speaker.package for speaker in SPEAKERS if speaker.name == path.parent.name)
        return ("recorded", name, *DEBIAN[name])
    if path.stem in RECORDED:
        name = RECORDED[path.stem][0].split("/")[0]
        return ("recorded", name, *DEBIAN[name])
    if path.stem == "car":
        return ("simulated", "spkexplore", "-", "The spkexplore authors", "CC0-1.0")
    # The other simulations hold background voices, and so take their licence.
    names = sorted({talker.package for talker in TALKERS})
    versions = "; ".join(DEBIAN[name].version for name in names)
    authors = "; ".join(DEBIAN[name].author for name in names)
    return ("simulated", "; ".join(names), versions, authors, "GPL-2.0-only")


def main(sources: Path) -> None:
    """Describe what is now in data/."""
    audio = sorted(p.relative_to(DATA) for p in DATA.rglob("*") if p.suffix in {".ogg", ".flac"})
    header = ("path", "kind", "package", "version", "author", "licence")
    write_table("MANIFEST.tsv", [header, *((path.as_posix(), *get_origin(path)) for path in audio)])
    licences = DATA / "licences"
    licences.mkdir(exist_ok=True)
    for name in DEBIAN:
        notice = sources / name / "usr/share/doc" / name / "copyright"
        shutil.copyfile(notice, licences / f"{name}.txt")
    shutil.copyfile(sources / "kokoro-js/LICENSE", licences / "kokoro-js.txt")
    for name in ("GPL-2", "CC0-1.0"):
        shutil.copyfile(COMMON_LICENCES / name, licences / f"{name}.txt")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
