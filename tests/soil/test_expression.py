import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cloudmap.errors import InputError
from cloudmap.soil.expression import Expression


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a / b", 4),
        ("-b ^ 2 + 2 * a", 12),
        ("max(a, 10) - sqrt(b * a)", 6),
        ("log10(1e3) * log(exp(b))", 6),
        ("`pH (H2O)` - b", 4.5),
        ("a /\n b", 4),
    ],
)
def test_arithmetic(text, expected):
    assert Expression(text)({"a": 8, "b": 2, "pH (H2O)": 6.5}) == pytest.approx(expected)


@pytest.mark.parametrize(
    "text",
    [
        "__import__('os')",
        "a.real",
        "a[0]",
        "lambda: 1",
        "a if a else a",
        "a < 1",
        "open(a)",
        "max(a)",
        "log(a, base=2)",
        "(a := 1)",
        "True",
        "a % 2",
        "1j",
        "",
        "a +",
        "`a",
        "a # b",
        "-" * 60 + "a",
        "(" * 900 + "a" + ")" * 900,
        "a+" * 2000 + "a",
        "9" * 400,
    ],
    ids=lambda text: text[:20],
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError, match="The expression"):
        Expression(text)


def test_a_tower_of_powers_overflows_at_once():
    assert Expression("a * 9^9^9^9")({"a": 1}) == np.inf


@settings(max_examples=300)
@given(st.text("ab19.e+-*/^(),` '\\\0_logmax", max_size=14))
def test_any_text_is_evaluated_or_refused(text):
    with contextlib.suppress(InputError):
        expression = Expression(text)
        assert np.shape(expression(dict.fromkeys(expression.names, np.ones(3)))) in ((), (3,))
