"""Headings of "Identification"."""

from collections.abc import Mapping

from spkexplore.experiment.result import Result


def describe_open_set_errors(results: Mapping[str, Result]) -> str:
    """Count the systems whose OSI-EER exceeds their verification EER, as both are printed."""
    is_higher = [
        round(result.identification.osi_eer, 1) > round(result.eer, 1)
        for result in results.values()
        if result.identification.osi_eer is not None
    ]
    if not is_higher:
        return "Here only the ranking can be measured"
    if all(is_higher):
        return "Turning a stranger away is harder than checking a claim"
    if any(is_higher):
        return "For some systems, turning a stranger away is harder than checking a claim"
    return "Here, turning a stranger away is no harder than checking a claim"
