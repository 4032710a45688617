"""How often `verify` gives each verdict, on speakers and noises that set no constant.

python -m benchmarks.verdicts [--system NAME] [--corpus librispeech|an4] [--step N] [--save]

Each test is degraded, and then goes through the code of `verify` against its own speaker and the
others of a group. `--save` writes the rates that are shown beside a verdict.
"""

import argparse
import json
import time
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from benchmarks.development import get_sexes, get_test_audio_directory
from spkexplore.audio.channels import Telephone, parse_channel
from spkexplore.audio.mixing import AddNoise
from spkexplore.audio.noises import load_noise
from spkexplore.audio.sound import Audio
from spkexplore.corpus.loading import load_corpus
from spkexplore.corpus.recordings import Corpus, Recording
from spkexplore.errors import InputError
from spkexplore.experiment.decision import CONDITION_LABELS, DIFFERENT, SAME, VERDICTS
from spkexplore.experiment.verdict_rates import RATES_PATH, load_verdict_rates
from spkexplore.experiment.verification import get_verification_system, load_voice, score_people
from spkexplore.systems.base import System
from spkexplore.units import Samples

GROUP_SIZE = 17
HELD_OUT_NOISES = ("construction", "city", "cafe")
type Degradation = Callable[[Samples, int], Samples]


def build_degradations(noises: Sequence[Audio]) -> dict[str, Degradation]:
    """The conditions of `CONDITION_LABELS`, and two more. Tests take the `noises` in turn."""

    def add_noise(snr: float) -> Degradation:
        return lambda samples, index: AddNoise(noises[index % len(noises)], snr)(samples, index)

    return {
        "clean": lambda samples, index: samples,
        "short": lambda samples, index: samples[max(len(samples) // 2 - 9_600, 0) :][:19_200],
        "noise": add_noise(10),
        "room": parse_channel("room:0.5"),
        "gsm": parse_channel("gsm"),
        "mp3": parse_channel("mp3:24k"),
        "clipped": lambda samples, index: parse_channel(f"clip:{(12, 20)[index % 2]}")(samples, 0),
        "loud noise": add_noise(2),
        "telephone": Telephone(16_000),
    }


def collect_trials(
    system: System, corpus: Corpus, tests: Sequence[Recording], degrade: Degradation
) -> pd.DataFrame:
    """One row for each trial: its labels, `verdict`, `score`, and all of the system's details.

    An enrolled speaker's test meets that speaker's group, and an unknown speaker's any one group.
    A test that is refused as holding no speech has the verdict "refused".
    """
    speakers, sexes = corpus.enrol.speakers, get_sexes(corpus)
    rows: list[dict[str, object]] = []
    group_count = -(-len(speakers) // GROUP_SIZE)
    for index, test in enumerate(tests):
        position = speakers.index(test.speaker) if test.speaker in speakers else index
        group = speakers[position % group_count :: group_count]
        labels = {
            name: {"test": index, "is_target": name == test.speaker}
            | {"is_same_sex": sexes[name] == sexes[test.speaker], "verdict": "refused"}
            for name in group
        }
        try:
            recording = load_voice(replace(test.audio, samples=degrade(test.samples, index)))
        except InputError:
            rows += labels.values()
            continue
        people = {name: corpus.enrol.of(name) for name in group}
        for decision, scores, column in score_people(people, recording, system):
            details = {
                key: float(values[0, column] if values.shape == scores.raw.shape else values[0])
                for key, values in (scores.details | {"raw": scores.raw}).items()
                if values.shape in (scores.raw.shape, (1,))
            }
            outcome = {"verdict": decision.verdict, "score": decision.score}
            rows.append(labels[decision.speaker] | details | outcome)
    return pd.DataFrame(rows)


def compute_verdict_rates(trials: pd.DataFrame) -> dict[str, dict[str, float]]:
    """The percentage of each kind of trial that got each verdict."""
    masks = {
        "target": trials.is_target,
        "impostor": ~trials.is_target,
        "same_sex_impostor": ~trials.is_target & trials.is_same_sex,
    }
    return {
        kind: {v: round(100 * float(np.mean(trials.verdict[mask] == v)), 1) for v in VERDICTS}
        for kind, mask in masks.items()
    }


def format_rates(trials: pd.DataFrame) -> str:
    target, impostor, same_sex = compute_verdict_rates(trials).values()
    return (
        f"{trials.is_target.sum():4} true speakers: not accepted {100 - target[SAME]:4.1f}%, "
        f"different {target[DIFFERENT]:4.1f}%; {(~trials.is_target).sum():5} impostors: "
        f"accepted {impostor[SAME]:3.1f}% (same sex {same_sex[SAME]:3.1f}%), "
        f"different {impostor[DIFFERENT]:4.1f}%"
    )


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("conditions", nargs="*", default=list(CONDITION_LABELS))
    parser.add_argument("--system")
    parser.add_argument("--corpus", choices=("librispeech", "an4"), default="librispeech")
    parser.add_argument("--step", type=int, default=1, help="take every Nth test")
    parser.add_argument("--save", action="store_true")
    args = parser.parse_args()
    system, directory = get_verification_system(args.system), get_test_audio_directory()
    corpus = load_corpus(directory / args.corpus)
    noises = [load_noise(directory / "noise" / f"{name}.flac") for name in HELD_OUT_NOISES]
    degradations, rates = build_degradations(noises), {}
    known = [test for test in corpus.test if test.speaker in corpus.enrol.speakers]
    unknown = [
        own[0] for name in corpus.test.speakers if (own := corpus.test.of(name))[0] not in known
    ]
    tests = [*known[:: args.step], *unknown[:: args.step]]
    for condition in args.conditions:
        start = time.process_time()
        trials = collect_trials(system, corpus, tests, degradations[condition])
        rates[condition] = compute_verdict_rates(trials)
        seconds = time.process_time() - start
        print(f"{system.name} {condition:8} {format_rates(trials)}  [{seconds:.0f} s]", flush=True)
    if args.save and args.corpus == "librispeech":
        saved = load_verdict_rates()
        saved[system.name] = saved.get(system.name, {}) | rates
        RATES_PATH.write_text(json.dumps(saved, indent=1) + "\n")


if __name__ == "__main__":
    main()
