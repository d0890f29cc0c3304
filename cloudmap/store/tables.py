"""Write tables as CSV that a spreadsheet cannot mistake for formulas."""

import csv
import io
import math
import re
from collections.abc import Iterable, Sequence

_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")


def to_csv(header: Sequence[str], rows: Iterable[Sequence[object]]) -> bytes:
    r"""UTF-8 text. NaN is an empty cell, and text that starts like a formula gets an apostrophe.

    >>> to_csv(["site", "ph"], [["=1+1", -0.5], ["b", float("nan")]])
    b"site,ph\n'=1+1,-0.5\nb,\n"
    >>> to_csv(["site"], [["a\r=1+1"]])
    b'site\n"a\n=1+1"\n'
    """
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, header))
    writer.writerows(map(_cell, row) for row in rows)
    return text.getvalue().encode()


def _cell(value: object) -> object:
    if isinstance(value, float):
        return "" if math.isnan(value) else f"{value:.12g}"
    if not isinstance(value, str):
        return value
    # Not every Python quotes a lone carriage return, which would start a new row.
    return "'" * bool(_FORMULA.match(value)) + value.replace("\r", "\n")
