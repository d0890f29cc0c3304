from dataclasses import replace

import numpy as np
import pytest

from cloudmap.errors import InputError
from cloudmap.models.process.fit import ProcessSettings, fit_process
from cloudmap.models.selection import SelectionSettings, anneal, combine
from tests.models.process.tables import explained, landscape

QUICK = SelectionSettings(searches=3, sweeps=4)


def select(table, process, settings):
    return combine([anneal(table, process, settings, i) for i in range(settings.searches)])


def test_finds_the_covariates_that_matter_and_helps_an_isotropic_kernel():
    table, new = landscape(240, covariates=16), landscape(2000, seed=1, covariates=16)
    process = ProcessSettings(kernel="isotropic")
    selection = select(table, process, QUICK)
    kept = selection.kept(table.columns)
    assert {0, 1, 16, 17} <= set(kept)
    assert len(kept) < 12
    assert set(np.argsort(selection.information)[-2:]) == {0, 1}
    after = explained(fit_process(table.select(kept), process), new.select(kept))
    assert after > explained(fit_process(table, process), new) + 0.02


def test_searches_give_the_same_in_any_order():
    table = landscape(60)
    apart = combine([anneal(table, ProcessSettings(), QUICK, i) for i in (2, 0, 1)])
    together = select(table, ProcessSettings(), QUICK)
    np.testing.assert_allclose(apart.information, together.information)
    assert apart.kept(table.columns) == together.kept(table.columns)


def test_shuffled_values_show_no_skill_and_no_information():
    rng = np.random.default_rng(0)
    table, new = landscape(150, covariates=30), landscape(2000, seed=1, covariates=30)
    table, new = (replace(each, y=rng.permutation(each.y)) for each in (table, new))
    selection = select(table, ProcessSettings(), QUICK)
    kept = selection.kept(table.columns)
    assert explained(fit_process(table.select(kept), ProcessSettings()), new.select(kept)) < 0.01
    assert selection.information.mean() < 0.002


def test_too_few_sites_are_refused():
    with pytest.raises(InputError, match="needs 6 sites"):
        select(replace(landscape(40), groups=np.arange(40) % 5), ProcessSettings(), QUICK)
