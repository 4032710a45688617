"""Score normalisation (eq. 3.45 to 3.48, corrected), one claim at a time."""

import numpy as np


def _normalise_trial(norm, row, claim, impostors, pool, size):
    others = [speaker for speaker in range(pool) if speaker != claim]

    def standardise_score(sample):
        return (row[claim] - np.mean(sample)) / np.std(sample)

    def select_nearest(count):
        distance = {s: np.abs(impostors[:, s] - impostors[:, claim]).sum() for s in others}
        return sorted(others, key=distance.get)[:count]

    match norm:
        case "none":
            return row[claim]
        case "as-norm":
            cohort = sorted(row[others])[-(size or max(pool // 2, 5)) :]
            top = sorted(impostors[:, claim])[-(size or max(len(impostors) // 2, 5)) :]
            return (standardise_score(cohort) + standardise_score(top)) / 2
        case "t-norm" | "ct-norm":
            return standardise_score(row[others[:size]])
        case "z-norm":
            return standardise_score(impostors[:, claim])
        case "s-norm":
            return (
                standardise_score(row[others[:size]]) + standardise_score(impostors[:, claim])
            ) / 2
        case "ucn":
            return row[claim] - np.mean(sorted(row[others], reverse=True)[: size or 5])
        case "cohort-norm":
            return row[claim] - np.mean(row[select_nearest(size or 5)])
        case "at-norm":
            return standardise_score(row[select_nearest(size or max(pool // 2, 5))])
    raise AssertionError(f"{norm} has no oracle")


def normalise_scores(norm, scores, impostors=None, *, pool=None, size=None):
    scores = np.asarray(scores, np.float64)
    claims, pool = range(scores.shape[1]), pool or scores.shape[1]
    return np.array(
        [[_normalise_trial(norm, row, c, impostors, pool, size) for c in claims] for row in scores]
    )
