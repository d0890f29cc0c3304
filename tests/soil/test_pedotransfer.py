import numpy as np
import pytest

from cloudmap.errors import InputError
from cloudmap.soil.pedotransfer import check_percentages, field_capacity
from cloudmap.soil.propagation import carried_error


def test_field_capacity_is_a_water_content_that_rises_with_clay():
    clay, silt, carbon = np.meshgrid(np.arange(0, 61, 5), np.arange(0, 41, 5), [0, 1, 5, 20])
    water = field_capacity(clay, silt, carbon)
    assert 0.05 < water.min() < water.max() < 0.6
    assert (np.diff(water, axis=1) > 0).all()


def test_fractions_stated_as_percent_are_refused():
    with pytest.raises(InputError, match="as if they were fractions"):
        check_percentages(np.array([0.2, 0.5]), np.array([0.4, 0.3]), np.ones(2))


def test_carried_error_matches_simulation_and_survives_the_edge_of_a_domain():
    def ratio(values):
        return values["c"] / values["n"]

    rng = np.random.default_rng(0)
    simulated = ratio({"c": rng.normal(20, 2, 100_000), "n": rng.normal(2, 0.1, 100_000)}).std()
    values, errors = (
        {"c": np.array([20.0]), "n": np.array([2.0])},
        {"c": np.array([2]), "n": np.array([0.1])},
    )
    assert carried_error(ratio, values, errors) == pytest.approx([simulated], rel=0.02)
    with np.errstate(invalid="ignore"):
        root = carried_error(lambda v: np.sqrt(v["c"]), {"c": np.ones(1)}, {"c": np.array([3])})
    assert root == pytest.approx([1])
