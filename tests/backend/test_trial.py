"""How kernels="auto" reads its times."""

import fcntl
import itertools
import tempfile
import unittest

from fusescope import gpu_lock, trial


def verdict_on(ours, inductors):
    """Each is a side's times, after that of its first run."""
    times = [itertools.chain([1e6], itertools.cycle(each)) for each in (ours, inductors)]

    def timer(function, args):
        time = function(args)
        return [], lambda: time

    running = trial.Trial(lambda _: next(times[0]), lambda _: next(times[1]), timer)
    while not running.verdict():
        running.run([])
    return running.verdict(), len(running.times) // 2 - 1


class Trials(unittest.TestCase):
    def test_a_clear_difference_takes_three_pairs(self):
        self.assertEqual(verdict_on([90], [100]), ((True, 90, 100), 3))
        self.assertEqual(verdict_on([102], [100]), ((False, 102, 100), 3))

    def test_a_tie_is_ours(self):
        self.assertTrue(verdict_on([100.5], [100])[0].is_ours)

    def test_a_disturbed_run_decides_nothing(self):
        self.assertEqual(verdict_on([900, 90, 90, 90, 90], [100]), ((True, 90, 100), 5))
        self.assertEqual(verdict_on([110], [900, 100, 100, 100, 100]), ((False, 110, 100), 5))

    def test_a_lead_counts_only_if_the_best_runs_agree(self):
        self.assertEqual(verdict_on([120], [100, 900, 900]), ((False, 120, 100), trial.MOST_PAIRS))

    def test_noise_ends(self):
        self.assertEqual(verdict_on([90, 110], [100])[1], trial.MOST_PAIRS)

    def test_a_trial_waits_for_a_check_but_not_for_ever(self):
        with tempfile.NamedTemporaryFile() as check:
            turns = gpu_lock.Turns(check.name, patience_s=0.05)
            with turns.alone():
                self.assertRaises(BlockingIOError, fcntl.flock, check, fcntl.LOCK_SH | fcntl.LOCK_NB)
            self.assertEqual(turns.patience_s, 0.05)
            fcntl.flock(check, fcntl.LOCK_SH)
            with turns.alone():
                self.assertLessEqual(turns.patience_s, 0)
