"""Timing that is robust to a warm-up and to stray pauses."""

import statistics
import time


def seconds(action, *arguments, **options):
    start = time.perf_counter()
    action(*arguments, **options)
    return time.perf_counter() - start


def median_seconds(action, budget=1.5, fewest=5):
    action()
    times, end = [], time.perf_counter() + budget
    while len(times) < fewest or time.perf_counter() < end:
        times.append(seconds(action))
    return statistics.median(times)


def side_by_side(*actions, rounds=9, budget=0.1):
    """Each action's median seconds. They take turns, so that a slow spell falls on all alike."""
    times = [[median_seconds(each, budget, fewest=2) for each in actions] for _ in range(rounds)]
    return [statistics.median(each) for each in zip(*times, strict=True)]
