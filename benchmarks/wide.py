"""Every system and command on ordinary and very large input; each kernel against the machine.

python -m benchmarks.wide [systems] [kernels] [commands] [thousand]
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil

from benchmarks.workloads import build_thesis_sized_corpus, time_call
from spkexplore.audio.files import encode_audio, save_audio
from spkexplore.audio.sound import Audio, slice_circular
from spkexplore.corpus.layouts import ROLES
from spkexplore.corpus.loading import load_corpus
from spkexplore.experiment.condition import Condition
from spkexplore.experiment.evaluation import evaluate
from spkexplore.features.front_end import extract_features
from spkexplore.features.lpcc import compute_autocorrelation, solve_levinson_durbin
from spkexplore.models.fast_scoring import MapAdaptedModels, compute_frame_llrs
from spkexplore.models.gmm import accumulate_statistics, align_frames
from spkexplore.models.training import train_gmm
from spkexplore.systems.registry import SYSTEMS
from spkexplore.systems.settings import Settings


def time_systems() -> None:
    """One unseen pooled condition on a built-in corpus, once its clean models exist."""
    for index, (name, system) in enumerate(SYSTEMS.items()):
        corpus = load_corpus("digits" if system.needs_transcripts else "voices")
        evaluate(corpus, Condition.of("pink", 20), name)
        seconds = time_call(evaluate, corpus, Condition.of("street", 5 + index / 100), name)[0]
        print(f"{name:22} {corpus.name:7} {seconds:6.2f} s", flush=True)
    voices, large = load_corpus("voices"), Settings(mixtures=1024)
    for label, snr in (("with its UBM's training", 10), ("unseen", 5)):
        with tempfile.TemporaryDirectory() as empty, patch.dict(os.environ, SPKEXPLORE_CACHE=empty):
            seconds = time_call(evaluate, voices, Condition.of("street", snr), "ct-norm", large)[0]
        print(f"ct-norm, 1,024 mixtures, {label}: {seconds:.2f} s")


def time_kernels() -> None:
    """Arithmetic done per second on one core, against a large float32 matrix product's."""
    rng, samples = np.random.default_rng(0), load_corpus("voices").test[0].samples
    frames = extract_features(
        slice_circular(samples, 0, 160 * 1_025), 16_000, keep_all_frames=True
    ).vectors
    ubm, square = train_gmm(frames, 128), rng.standard_normal((1_024, 1_024), np.float32)
    models = MapAdaptedModels.from_means(
        ubm, ubm.means + 0.01 * rng.standard_normal((100, 128, 40))
    )
    lags, alignment = compute_autocorrelation(samples, 320, 160, 20), align_frames(ubm, frames)
    workloads: dict[str, tuple[float, Callable[[], object]]] = {
        "matrix product": (2 * 1_024**3, lambda: square @ square),
        "autocorrelation": (
            2 * 320 * lags.size,
            lambda: compute_autocorrelation(samples, 320, 160, 20),
        ),
        "Levinson-Durbin": (2 * 400 * lags.shape[1], lambda: solve_levinson_durbin(lags)),
        "top-five alignment": (2 * 81 * 128 * len(frames), lambda: align_frames(ubm, frames)),
        "MAP statistics": (2 * 122 * 128 * len(frames), lambda: accumulate_statistics(ubm, frames)),
        "fast scoring": (
            2 * 5 * 4_100 * len(frames),
            lambda: compute_frame_llrs(models, frames, alignment),
        ),
    }
    rates = {
        name: flops / min(time_call(run)[0] for _ in range(30))
        for name, (flops, run) in workloads.items()
    }
    for name, rate in rates.items():
        print(f"{name:20} {rate / 1e9:5.1f} GFLOP/s, {100 * rate / rates['matrix product']:3.0f}%")


def _measure_command(line: str, directory: str) -> str:
    """The time and the peak memory that a command takes."""
    command, start = [sys.executable, "-m", "spkexplore", *line.split()], time.perf_counter()
    process, peak = psutil.Popen(command, cwd=directory, stdout=subprocess.DEVNULL), 0
    while process.poll() is None:
        peak = max(peak, process.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        raise SystemExit(f"spkexplore {line} failed.")
    return f"{time.perf_counter() - start:6.1f} s {peak / 1e9:5.2f} GB"


def time_commands() -> None:
    voices, rng = load_corpus("voices"), np.random.default_rng(0)
    speech = np.concatenate([r.samples for r in voices.test.of("english-prompts")])
    with tempfile.TemporaryDirectory() as directory:
        for name, seconds, rows in (("small", 3, 10_000), ("large", 1_800, 5_000_000)):
            save_audio(
                Audio(slice_circular(speech, 0, 16_000 * seconds), 16_000),
                f"{directory}/{name}.wav",
            )
            labels = rng.random(rows) < 0.01
            lines = map(
                "{:.5f},{:d}\n".format,
                rng.normal(3 * labels).tolist(),
                labels.tolist(),
                strict=True,
            )
            Path(directory, f"{name}.csv").write_text("score,label\n" + "".join(lines))
        for line in (
            "verify --enrol small.wav --test large.wav",
            "verify --enrol large.wav --test small.wav",
            "mix small.wav --noise car --snr 5 --output out.wav",
            "mix large.wav --noise car --snr varying --output out.wav",
            "metrics small.csv",
            "metrics large.csv",
            "evaluate --system ct-norm",
            "export --output export.zip",
        ):
            print(f"{_measure_command(line, directory)}  {line}", flush=True)


def _write_large_corpus(directory: str) -> None:
    corpus = build_thesis_sized_corpus(10)
    for role in ROLES:
        for each in getattr(corpus, role):
            path = Path(directory, role, each.speaker, f"{each.noise_seed_index}.wav")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(encode_audio(each.samples / 2, each.rate))


def time_thousand_speakers() -> None:
    """Ten times the thesis's corpus, as 3.6 GB of WAV files, through the command."""
    with tempfile.TemporaryDirectory() as directory:
        with ProcessPoolExecutor(1) as executor:  # A subprocess releases its memory on exit.
            executor.submit(_write_large_corpus, f"{directory}/corpus").result()
        for name in ("ct-norm", "multi-snr-ct-norm", "robust"):
            line = f"evaluate --corpus corpus --system {name} --json"
            print(
                f"{name}, 1,000 speakers, 13 million scores: {_measure_command(line, directory)}",
                flush=True,
            )


if __name__ == "__main__":
    parts = {
        "systems": time_systems,
        "kernels": time_kernels,
        "commands": time_commands,
        "thousand": time_thousand_speakers,
    }
    for part in sys.argv[1:] or ["systems", "kernels", "commands"]:
        parts[part]()
