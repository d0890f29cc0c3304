"""Arithmetic that a job writes as text. It is parsed against an allow-list, and never executed."""

import ast
import re
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from cloudmap.errors import InputError, suggest

MOST_CHARACTERS = 2000
MOST_DEPTH = 50

_OPERATORS: dict[type, Callable[..., NDArray]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
}
_FUNCTIONS: dict[str, np.ufunc] = {
    "abs": np.abs,
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "max": np.maximum,
    "min": np.minimum,
    "sqrt": np.sqrt,
}

Term = float | str | tuple
"""A number, a name, or a function followed by its arguments."""


@dataclass(frozen=True)
class Expression:
    """Numbers, names, + - * / ^ and a few functions. A name with other signs goes in backticks.

    >>> ratio = Expression("`C org` / (10 * n) ^ 2")
    >>> ratio.names, float(ratio({"C org": 8, "n": 0.2}))
    (('C org', 'n'), 2.0)
    """

    text: str

    def __post_init__(self) -> None:
        self._parse()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(_names(self._parse())))

    def __call__(self, values: Mapping[str, NDArray]) -> NDArray:
        """The value, elementwise; not finite where the arithmetic is undefined."""
        with np.errstate(all="ignore"):
            return _evaluate(self._parse(), values)

    def _parse(self) -> Term:
        try:
            return _parse(self.text)
        except InputError as error:
            raise InputError(f"The expression {self.text[:80]!r} {error}") from None


@lru_cache(maxsize=256)
def _parse(text: str) -> Term:
    if len(text) > MOST_CHARACTERS:
        raise InputError(
            f"is longer than {MOST_CHARACTERS:,} characters. Split it among properties."
        )
    # Quoted names become Python's strings, and ^ its power sign, which binds as people expect.
    pieces = re.split(r"`([^`]*)`", text)
    if any(re.search("""["'#]""", piece) for piece in pieces[::2]):
        raise InputError("holds a quote or a #. Put a name with such signs in backticks.")
    source = "".join(
        repr(piece) + " " if i % 2 else re.sub(r"\s", " ", piece).replace("^", "**")
        for i, piece in enumerate(pieces)
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            return _term(ast.parse(source.strip(), mode="eval").body, 0)
    except InputError:
        raise
    except (SyntaxError, ValueError, RecursionError, MemoryError, OverflowError):
        raise InputError(
            "is not valid arithmetic. Check its brackets, and put odd names in backticks."
        ) from None


def _term(node: ast.expr, depth: int) -> Term:
    if depth > MOST_DEPTH:
        raise InputError(
            f"nests more than {MOST_DEPTH} operations deep. Split it among properties."
        )
    match node:
        case ast.Name(name) | ast.Constant(str() as name):
            return name
        case ast.Constant(int() | float() as number) if not isinstance(number, bool):
            return float(number)
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return _OPERATORS[type(operator)], _term(left, depth + 1), _term(right, depth + 1)
        case ast.UnaryOp(sign, operand) if type(sign) in _OPERATORS:
            return _OPERATORS[type(sign)], _term(operand, depth + 1)
        case ast.Call(ast.Name(name), arguments, []):
            if name not in _FUNCTIONS:
                raise InputError(
                    f"calls the unknown function {name!r}. {suggest(name, _FUNCTIONS)}"
                )
            if len(arguments) != _FUNCTIONS[name].nin:
                raise InputError(
                    f"gives {name} {len(arguments)} arguments. Give it {_FUNCTIONS[name].nin}."
                )
            return _FUNCTIONS[name], *(_term(argument, depth + 1) for argument in arguments)
    raise InputError(
        f"holds more than arithmetic. Use numbers, names, + - * / ^ and {', '.join(_FUNCTIONS)}."
    )


def _names(term: Term) -> list[str]:
    if isinstance(term, tuple):
        return [name for argument in term[1:] for name in _names(argument)]
    return [term] if isinstance(term, str) else []


def _evaluate(term: Term, values: Mapping[str, NDArray]) -> NDArray:
    if isinstance(term, tuple):
        return term[0](*(_evaluate(argument, values) for argument in term[1:]))
    return values[term] if isinstance(term, str) else np.asarray(term)
