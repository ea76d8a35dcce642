"""Timing that is robust to a warm-up and to stray pauses."""

import statistics
import time


def median_seconds(action, budget=1.5, fewest=5):
    action()
    times, end = [], time.perf_counter() + budget
    while len(times) < fewest or time.perf_counter() < end:
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times)
