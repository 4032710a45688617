"""Speak every planned phrase with Kokoro-82M, into SOURCES/spoken as 24 kHz WAV files.

This is the slow step (about 15 minutes on one core). It skips the files that already exist.
"""

import json
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import soundfile
from huggingface_hub import hf_hub_download

from .phrases import WORDS, plan_phrases

MODEL = "onnx-community/Kokoro-82M-v1.0-ONNX"
MODEL_RATE = 24_000


def convert_to_phonemes(words: tuple[str, ...]) -> str:
    """Spell a phrase for the model, with a comma after each two-digit number."""
    sounds = [WORDS[word][1] for word in words]
    return ", ".join(" ".join(sounds[i : i + 2]) for i in range(0, len(sounds), 2)) + "."


def main(sources: Path) -> None:
    """Synthesise what is missing."""
    tokenizer = Path(hf_hub_download(MODEL, "tokenizer.json")).read_text()
    vocabulary = json.loads(tokenizer)["model"]["vocab"]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    onnxruntime.set_seed(0)
    model = onnxruntime.InferenceSession(
        hf_hub_download(MODEL, "onnx/model_quantized.onnx"), options
    )
    for phrase in plan_phrases():
        target = (sources / "spoken" / phrase.path).with_suffix(".wav")
        if target.exists():
            continue
        tokens = [vocabulary[symbol] for symbol in convert_to_phonemes(phrase.words)]
        # A voice file holds one style vector for each length of input.
        styles = np.fromfile(sources / "kokoro-js/voices" / f"{phrase.voice}.bin", np.float32)
        inputs = {
            "input_ids": np.array([[0, *tokens, 0]]),
            "style": styles.reshape(-1, 1, 256)[len(tokens)],
            "speed": np.array([phrase.speed], np.float32),
        }
        target.parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(target, model.run(None, inputs)[0].ravel(), MODEL_RATE, subtype="FLOAT")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
