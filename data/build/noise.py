"""Build data/noise: three excerpts of recordings, and three simulations."""

import sys
import zipfile
from pathlib import Path

from .simulate import SIMULATED
from .sound import RATE, create_rng, read_audio, scale_to_level, write_audio

LEVEL_DB = -28.0
# Name: (file below the sources, first second, last second).
RECORDED = {
    "babble": ("supertuxkart-data/**/lenautile_restaurant.ogg", 0.0, 26.0),
    "factory": ("ufoai-sound/**/minepump03.ogg", 86.0, 111.0),
    "street": ("redeclipse-data/**/distant_cars.ogg", 0.0, 21.0),
}


def main(sources: Path) -> None:
    """Write the six noises. The simulations need data/voices."""
    with zipfile.ZipFile(next(sources.glob("ufoai-sound/**/0snd.pk3"))) as archive:
        archive.extract("sound/ambience/minepump03.ogg", sources / "ufoai-sound")
    noises = {name: simulate(create_rng(name)) for name, simulate in SIMULATED.items()}
    for name, (pattern, start, end) in RECORDED.items():
        noises[name] = read_audio(next(sources.glob(pattern)))[0][
            int(start * RATE) : int(end * RATE)
        ]
    for name, signal in noises.items():
        write_audio(f"noise/{name}.flac", scale_to_level(signal - signal.mean(), LEVEL_DB))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
