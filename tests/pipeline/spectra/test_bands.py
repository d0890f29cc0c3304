import pytest

from cloudmap.pipeline.spectra.bands import band_columns
from cloudmap.samples.table import Table


@pytest.mark.parametrize(
    ("spelling", "unit"),
    [
        ("{}", None),
        ("X{}", None),
        ("spc.{}.0", None),
        ("{:.6E}", None),
        ("{},0nm", "nm"),
        ("nm_{}", "nm"),
        ("{} µm", "um"),
        ("{} cm-1", "cm-1"),
        ("{} (cm⁻¹)", "cm-1"),
        ("wn_{}", "cm-1"),
    ],
)
def test_bands_are_told_from_other_numbered_columns(spelling, unit):
    header = [
        "id",
        "ph1",
        "caco3",
        *(spelling.format(band) for band in range(400, 412)),
        "clay_2009",
    ]
    bands, found = band_columns(Table.of("table", header, [(2, ["1"] * len(header))]))
    assert (bands, found) == (dict(enumerate(range(400, 412), start=3)), unit)
