"""The units in which soil contents are given, and the factors between them."""

import re

from cloudmap.errors import InputError

_FAMILIES = (
    {"%": 1, "percent": 1, "g/100g": 1, "dag/kg": 1, "g/kg": 0.1, "mg/g": 0.1, "mg/kg": 1e-4, "ppm": 1e-4,
     "g/g": 100, "kg/kg": 100, "fraction": 100},
    {"cm3/cm3": 100, "m3/m3": 100, "fraction": 100, "%": 1, "percent": 1, "vol%": 1, "mm/m": 0.1},
    {"cmol/kg": 1, "cmolc/kg": 1, "cmol(+)/kg": 1, "meq/100g": 1, "mmol/kg": 0.1, "mmolc/kg": 0.1},
    {"g/cm3": 1, "t/m3": 1, "kg/dm3": 1, "kg/m3": 1e-3},
)  # fmt: skip
"""Contents by mass, contents by volume, charge and density."""


def conversion(source: str, target: str) -> float:
    """The factor that turns a value in one unit into another.

    >>> conversion("g kg-1", "%"), conversion("cm³/cm³", "vol %"), conversion("dS/m", "dS/m")
    (0.1, 100.0, 1.0)
    """
    have, want = _spelling(source), _spelling(target)
    if have == want:
        return 1.0
    kin = [family for family in _FAMILIES if want in family]
    for family in kin:
        if have in family:
            return family[have] / family[want]
    known = ", ".join(kin[0] if kin else [target])
    raise InputError(f"{source!r} cannot be converted to {target!r}. Use one of: {known}.")


def _spelling(unit: str) -> str:
    unit = unit.translate(str.maketrans("¹³⁻−", "13--", "^")).strip()
    unit = re.sub(r"\s+(\w+)-(?:1|(3))$", r"/\1\2", unit)
    return "".join(unit.split())
