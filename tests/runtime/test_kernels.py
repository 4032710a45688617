import subprocess
import sys


def test_second_process_gives_equal_scores_without_importing_the_compiler():
    code = (
        "import sys, spkexplore as sx\n"
        "noisy, small = sx.Condition.of('babble', 5), sx.Settings(mixtures=8)\n"
        "print(sx.evaluate('voices', noisy, 'ct-norm', small)['ct-norm'].scores.final.sum())\n"
        "print('numba.np.arraymath' in sys.modules)"
    )
    first, later = (subprocess.check_output([sys.executable, "-c", code]).split() for _ in range(2))
    assert later == [first[0], b"False"]
