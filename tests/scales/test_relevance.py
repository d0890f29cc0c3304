import numpy as np
import pytest

from cloudmap.scales.relevance import Curve, relevant_range


def curve(*explained):
    return Curve(np.outer(1 - np.array(explained), np.ones(50)), np.ones(50))


@pytest.mark.parametrize(
    ("subtractive", "finest"),
    [
        ((0.5, 0.5, 0.2, 0.1, 0.1, 0.1), 1),
        ((0.5, 0.4, 0.495, 0.2, 0.1, 0.1), 2),
        ((0.5, 0.4, 0.4, 0.495, 0.1, 0.1), 0),
    ],
    ids=["a step", "one dip is noise", "two are not"],
)
def test_the_range_runs_between_the_two_shoulders(subtractive, finest):
    additive = curve(0.1, 0.2, 0.3, 0.4, 0.495, 0.5)
    assert relevant_range(np.arange(6), additive, curve(*subtractive)) == (finest, 4)


def test_levels_that_stand_in_for_each_other_are_all_relevant():
    assert relevant_range(np.arange(4), curve(0.1, 0.5, 0.5, 0.5), curve(0.5, 0.5, 0.5, 0.1)) == (
        1,
        2,
    )
