"""Timing searches side by side."""

import time
from statistics import median

import numpy as np


def random_codes(count, bits, seed=0):
    words = np.random.default_rng(seed).integers(0, 1 << 64, (count, -(-bits // 64)), np.uint64)
    return np.ascontiguousarray(words.view(np.uint8)[:, : bits // 8])


def side_by_side(*calls, seconds=3.0):
    """Each call's median time. They take turns, in bursts, so that a slow minute slows them alike."""
    times, deadline = [[] for _ in calls], time.perf_counter() + seconds
    for turn in range(1000):
        if turn >= 3 and time.perf_counter() > deadline:
            break
        for call, own in zip(calls, times, strict=True):
            # Long enough for the last one's idle threads to stop spinning.
            time.sleep(0.02)
            burst = time.perf_counter() + 0.05
            while time.perf_counter() < burst:
                began = time.perf_counter()
                call()
                own.append(time.perf_counter() - began)
    return [median(own) for own in times]
