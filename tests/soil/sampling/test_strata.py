import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kstest

from cloudmap.soil.sampling.strata import allocate, tickets


@given(st.lists(st.integers(1, 10**6), min_size=1, max_size=30), st.integers(0, 5), st.data())
def test_sites_follow_area_above_the_least_count(cells, least, data):
    cells = np.array(cells)
    floor = np.minimum(cells, least)
    sites = data.draw(st.integers(int(floor.sum()), int(cells.sum())))
    counts = allocate(cells, sites, least)
    assert counts.sum() == sites
    assert ((floor <= counts) & (counts <= cells)).all()
    # One density fits every stratum that is above its floor, to within a site.
    assert np.max((counts - 1) / cells, where=counts > floor, initial=0) <= np.min(
        (counts + 1) / cells
    )


def test_tickets_are_uniform_and_unrelated_between_cells_and_seeds():
    first, second = (tickets(np.arange(50_000), seed) for seed in (0, 1))
    assert kstest(first, "uniform").pvalue > 0.01
    assert np.abs(np.corrcoef([first[1:], first[:-1], second[1:]]) - np.eye(3)).max() < 0.02
