"""Build data/digits from the phrases that synthesise.py has spoken."""

import shutil
import sys
from pathlib import Path

from .phrases import WORDS, plan_phrases
from .sound import (
    DATA,
    concatenate_clips,
    create_rng,
    preprocess_clip,
    read_audio,
    write_audio,
    write_table,
)


def main(sources: Path) -> None:
    """Write the audio, the transcripts and the lexicon."""
    shutil.rmtree(DATA / "digits", ignore_errors=True)
    phrases = plan_phrases()
    for phrase in phrases:
        spoken, _ = read_audio((sources / "spoken" / phrase.path).with_suffix(".wav"))
        write_audio(
            f"digits/{phrase.path}",
            concatenate_clips([preprocess_clip(spoken)], create_rng(phrase.path)),
        )
    transcripts = sorted((phrase.path, " ".join(phrase.words)) for phrase in phrases)
    write_table("digits/transcripts.tsv", [("path", "text"), *transcripts])
    write_table("digits/lexicon.txt", [[f"{word:<9}{WORDS[word][0]}"] for word in sorted(WORDS)])


if __name__ == "__main__":
    main(Path(sys.argv[1]))
