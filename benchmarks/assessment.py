"""Coverage of an assessment's intervals, and wrong passes, on simulated scores with known rates.

python -m benchmarks.assessment [RUN_COUNT]
"""

import sys

from tests.simulated_scores import Population, simulate_assessments

POPULATIONS = [(8, 10, 0.4), (25, 5, 0.1), (25, 5, 0.4), (25, 20, 0.6), (60, 5, 0.4)]


def main() -> None:
    run_count = int(sys.argv[1]) if sys.argv[1:] else 1_000
    print("speakers, tests each, speaker share: FAR and FRR covered; wrong passes by each (%)")
    for population in POPULATIONS:
        figures = simulate_assessments(Population(*population), run_count)
        print(population, figures.round(1), flush=True)


if __name__ == "__main__":
    main()
