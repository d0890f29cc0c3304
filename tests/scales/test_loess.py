import subprocess

import numpy as np
import pytest

from cloudmap.scales.loess import loess
from tests.requirements import program

IN_R = """
d <- read.table("stdin", col.names = c("x", "y"))
f <- loess(y ~ x, d, span = {span}, surface = "direct", statistics = "exact")
p <- predict(f, data.frame(x = c(0, 2.25, 7, 11)), se = TRUE)
cat(format(c(p$fit, p$se.fit, p$df), digits = 12))
"""


@pytest.mark.parametrize("span", [0.75, 0.4])
def test_equals_rs_loess(span):
    x = np.arange(23) / 2
    y = np.tanh(x - 5) + np.random.default_rng(0).normal(0, 0.2, 23)
    printed = subprocess.check_output(
        [program("Rscript"), "-e", IN_R.format(span=span)],
        input="".join(f"{a} {b}\n" for a, b in zip(x, y, strict=True)),
        text=True,
    )
    smooth = loess(x, y, np.array([0, 2.25, 7, 11]), span)
    expected = np.array(printed.split(), float)
    assert [*smooth.fit, *smooth.standard_error, smooth.freedom] == pytest.approx(expected, 1e-7)


@pytest.mark.parametrize("n", [6, 7, 23])
def test_a_parabola_is_kept_and_certain(n):
    x = np.arange(n, dtype=float)
    smooth = loess(x, (x - 2) ** 2, x[:-1] + 0.5, span=0.1)
    assert np.array(smooth.interval()) == pytest.approx(
        np.tile((x[:-1] - 1.5) ** 2, (2, 1)), abs=1e-6
    )


def test_few_points_are_joined_without_an_interval():
    smooth = loess(np.arange(3.0), np.array([0, 4, 2.0]), np.array([0.5, 2]))
    assert smooth.fit.tolist() == [2, 2]
    assert np.isnan(smooth.interval()).all()
