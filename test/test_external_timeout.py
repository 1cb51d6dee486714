"""The external rig's default wait for a cost."""

import numpy as np

from wp_controller.rigs.external.timeout import ENOUGH, FIRST_TIMEOUT, AdaptiveTimeout


def test_only_completed_trials_shorten_the_wait_and_no_trial_is_forgotten():
    rng = np.random.default_rng(0)
    for _ in range(50):
        timeout, completed, longest = AdaptiveTimeout(), 0, 0.0
        for _ in range(12):
            seconds, whole = rng.choice([0.001, 5.0, 100.0], p=[0.7, 0.2, 0.1]), rng.random() < 0.3
            timeout.answered(seconds, whole)
            completed, longest = completed + whole, max(longest, seconds)
            assert timeout.seconds > 10 * longest
            assert (timeout.seconds >= FIRST_TIMEOUT) == (completed < ENOUGH or longest == 100)


def test_silence_and_late_costs_lengthen_it():
    timeout = AdaptiveTimeout(completed=ENOUGH)
    first = timeout.seconds
    timeout.missed()
    assert timeout.seconds == 2 * first
    timeout.answered_late(5.0)
    timeout.answered(0.0, completed=True)
    assert timeout.seconds > 50
