"""A short, seeded version of `python -m benchmarks.faults`."""

import random

from benchmarks.durability import faults


def test_kills_at_random_moments_lose_nothing(tmp_path):
    found, damage = faults.kills(tmp_path, 3, random.Random(5))
    assert not found
    assert sum(damage.values()) > 0


def test_processes_share_a_new_study_and_outlive_one_of_them(tmp_path):
    assert not faults.crowd(tmp_path, 3, 60)
