from dataclasses import replace

import numpy as np
import pytest

from cloudmap.scales.choice import choose_scales
from tests.scales.tables import pyramid_table


def chosen(table):
    kept = [table.columns[i] for i in choose_scales(table, 0)]
    assert [column.name for column in kept[-2:]] == ["dem_ls", "x"]
    return kept[0].octave, kept[-3].octave


@pytest.mark.parametrize("causes", [(0, 0), (2, 2), (1, 3), (3.5, 4)])
def test_the_octaves_that_made_the_soil_are_kept(causes):
    finest, coarsest = chosen(pyramid_table(causes))
    assert causes[0] - 0.5 <= finest <= causes[0]
    assert causes[1] <= coarsest <= causes[1] + 0.5


def test_without_any_skill_only_the_finest_level_stays():
    table = pyramid_table([], n=60)
    assert chosen(table) == (0, 0)
    assert chosen(replace(table, y=np.ones(60))) == (0, 0)


def test_a_table_without_a_pyramid_keeps_every_column():
    assert choose_scales(pyramid_table([0]).select([0, 1, 27, 28]), 0).tolist() == [0, 1, 2, 3]
