"""The backend of the thesis's systems. Its test detail is `ubm_likelihoods`, with a bank."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from spkexplore.compensation.ubms import score_ubm_bank
from spkexplore.corpus.dataset import AudioDataset, AudioTransform
from spkexplore.features.front_end import HOP, MFCC, extract_dataset_features
from spkexplore.models.fast_scoring import MapAdaptedModels
from spkexplore.models.gmm import Alignment, align_frames
from spkexplore.models.svm import SvmModels
from spkexplore.systems.base import EnrolmentData, FrameInspection, RawScores, System
from spkexplore.systems.gmm.config import GmmConfig, get_enrolment_noise, get_ubm
from spkexplore.systems.gmm.enrolment import align_dataset, split_background, train_models
from spkexplore.systems.gmm.scoring import pool_mean, pool_pruned, score_frames, score_utterances
from spkexplore.systems.settings import Settings
from spkexplore.units import Array, Decibels, Frames

_MAX_CACHED_TOP_K = 20  # Above this, cached alignments would be larger than the features.
_POOLINGS = {"mean": pool_mean, "pruned": pool_pruned}
# Each part's title, and the fields of `GmmConfig` or `SvmOptions` that it changes.
_CONFIG_PARTS: dict[str, tuple[str, dict[str, Any]]] = {
    "mfcc": ("MFCC", {"front_end": MFCC}),
    "map-all": ("MAP of weights and variances", {"model": "map-all"}),
    "decoupled": ("decoupled GMMs", {"model": "decoupled"}),
    "vq": ("codebooks", {"model": "vq"}),
    "svm": ("SVMs", {"model": "svm"}),
    "on-demand": ("on-demand means", {"alignments": "on-demand"}),
    "all-alignments": ("all stored alignments", {"alignments": "stored"}),
    "pruned": ("score pruning", {"pooling": "pruned"}),
}
_SVM_PARTS: dict[str, tuple[str, dict[str, Any]]] = {
    "bsl": ("background-scaled kernel", {"kernel": "bsl"}),
    "gsv": ("GSV kernel", {"kernel": "gsv"}),
    "non-linear": ("non-linear kernel", {"kernel": "non-linear"}),
    "mllr": ("MLLR kernel", {"kernel": "mllr"}),
    "glds": ("GLDS kernel", {"kernel": "glds"}),
    "no-nap": ("no NAP", {"nap_rank": 0}),
    "no-m-norm": ("no M-Norm", {"m_norm": False}),
}


@dataclass(frozen=True)
class GmmModels:
    """Speaker models, trained on first use because a bank chooses its UBM for each test.

    A variant is an index into `settings.bank_levels`; without a bank it is always 0.
    """

    config: GmmConfig
    data: EnrolmentData
    settings: Settings

    def get_bank_snr(self, variant: int) -> Decibels | None:
        return self.settings.bank_levels[variant] if self.config.ubm == "bank" else None

    def compute_ubm_likelihoods(self, tests: AudioDataset) -> Array:
        """(test_count, variant_count) mean log-likelihoods. The largest selects the UBM."""
        if self.config.ubm != "bank":
            return np.zeros((len(tests), 1))
        return self._score_bank(tests)[0]

    def _score_bank(self, tests: AudioDataset) -> tuple[Array, list[Alignment]]:
        snrs, top_k = self.settings.bank_levels, self.settings.top_k
        bank = tuple(get_ubm(self.config, self.data, self.settings, snr) for snr in snrs)
        cached_top_k = top_k if top_k <= _MAX_CACHED_TOP_K else None
        return score_ubm_bank(tests, self.config.front_end, bank, cached_top_k)

    def score_tests(self, tests: AudioDataset) -> RawScores:
        config, top_k, alignments = self.config, self.settings.top_k, []
        features = extract_dataset_features(tests, config.front_end)
        if config.model == "map" and config.ubm == "clean" and top_k <= _MAX_CACHED_TOP_K:
            ubm = get_ubm(config, self.data, self.settings)  # Many systems share the alignments.
            alignments = align_dataset(tests, config.front_end, ubm, top_k)
        likelihoods = np.zeros((len(tests), 1))
        if config.ubm == "bank":
            likelihoods, alignments = self._score_bank(tests)
        variants = likelihoods.argmax(axis=1)
        values = np.empty((len(tests), len(self.data.enrolment.recordings.model_ids)), np.float32)
        for variant in np.unique(variants):
            rows = np.flatnonzero(variants == variant)
            utterances = [features[row].vectors for row in rows]
            row_alignments = [alignments[row] for row in rows] if alignments else None
            values[rows] = self.score_features(utterances, variant, row_alignments)
        details = {"ubm_likelihoods": likelihoods} if config.ubm == "bank" else {}
        return RawScores(values, details, variants=variants)

    def score_features(
        self, utterances: list[Frames], variant: int, alignments: list[Alignment] | None = None
    ) -> Array:
        """(utterance_count, model_count) scores against the models of one `variant`."""
        arguments = (self.config, self.data, self.settings, self.get_bank_snr(variant))
        top_k, mixture_indices = self.settings.top_k, None
        if self.config.alignments == "on-demand":  # Section 6.2: adapt only the means in use.
            alignment = align_frames(get_ubm(*arguments), np.concatenate(utterances), top_k=top_k)
            mixture_indices = np.unique(alignment.mixtures)
        models, pooling = train_models(*arguments, mixture_indices), _POOLINGS[self.config.pooling]
        return score_utterances(
            models, utterances, top_k=top_k, pooling=pooling, alignments=alignments
        )

    def select_variant(self, test: AudioDataset) -> int:
        return int(self.compute_ubm_likelihoods(test)[0].argmax())

    def get_enrolment_noise(self, variant: int) -> AudioTransform | None:
        snr, rate = self.get_bank_snr(variant), self.data.enrolment.rate
        return get_enrolment_noise(self.config, self.settings, snr, rate)


@dataclass(frozen=True)
class GmmSystem(System[GmmModels]):
    config: GmmConfig = field(default_factory=GmmConfig)
    name = "gmm"
    uses_estimate = False

    def enrol_speakers(self, data: EnrolmentData, settings: Settings) -> GmmModels:
        return GmmModels(self.config, data, settings)

    def score_impostors(self, models: GmmModels, background: AudioDataset, variant: int) -> Array:
        background = background.with_transforms(models.get_enrolment_noise(variant))
        return models.score_features(
            split_background(background, self.config.front_end)[0], variant
        )

    def get_enrolment_transform(
        self, models: GmmModels, test: AudioDataset
    ) -> AudioTransform | None:
        return models.get_enrolment_noise(models.select_variant(test))

    def inspect_frames(
        self, models: GmmModels, test: AudioDataset, model_index: int
    ) -> FrameInspection:
        front_end, settings = self.config.front_end, models.settings
        variant = models.select_variant(test)
        trained = train_models(
            self.config, models.data, settings, models.get_bank_snr(variant), None
        )
        (features,) = extract_dataset_features(test, front_end)
        enrolment = models.data.enrolment.select_model(model_index)
        enrolment = enrolment.with_transforms(models.get_enrolment_noise(variant))
        return FrameInspection(
            features.frame_indices * HOP + front_end.frame / 2,
            features.vectors,
            None
            if isinstance(trained, SvmModels)
            else score_frames(trained, features.vectors, settings.top_k),
            np.concatenate([f.vectors for f in extract_dataset_features(enrolment, front_end)]),
            (trained.ubm, trained.get_model(model_index))
            if isinstance(trained, MapAdaptedModels)
            else None,
        )

    def list_parts(self) -> dict[str, str]:
        parts = _CONFIG_PARTS | (_SVM_PARTS if self.config.model == "svm" else {})
        return {part: title for part, (title, _) in parts.items()}

    def with_part(self, part: str) -> GmmSystem:
        if part in _CONFIG_PARTS:
            return GmmSystem(replace(self.config, **_CONFIG_PARTS[part][1]))
        return GmmSystem(replace(self.config, svm=replace(self.config.svm, **_SVM_PARTS[part][1])))
