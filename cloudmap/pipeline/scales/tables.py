"""The findings as rows. Each row is a mapping from column to value; None is an empty cell."""

import math
from collections.abc import Iterator
from typing import Any

from cloudmap.scales.findings import Finding
from cloudmap.scales.levels import highest_octave
from cloudmap.scales.loess import loess

Row = dict[str, Any]


def _row(finding: Finding, **values: Any) -> Row:
    plain = {
        name: value.item() if hasattr(value, "item") else value for name, value in values.items()
    }
    undefined = [name for name, own in plain.items() if isinstance(own, float) and math.isnan(own)]
    return {"property": finding.name, "depth": finding.depth} | plain | dict.fromkeys(undefined)


def model_rows(finding: Finding, cell: float, span: float) -> Iterator[Row]:
    """One for each direction and level. ``cell`` is the grid's cell size in metres."""
    finest, coarsest = finding.relevant or (math.nan, math.nan)
    for direction, own in finding.sequences.items():
        explained, standard_error = own.curve.explained, own.curve.standard_error
        smooth = loess(finding.octaves, explained, finding.octaves, span)
        low, high = smooth.interval()
        for i, octave in enumerate(finding.octaves.tolist()):
            yield _row(
                finding,
                direction=direction,
                level=octave,
                cell_size=cell * 2**octave,
                covariates=own.covariates[i],
                mtry=own.mtry[i] or None,
                sites=finding.sites,
                explained_variance=explained[i],
                standard_error=standard_error[i],
                r2=own.r2[i],
                fold_r2=own.fold_r2[i],
                rmse=own.rmse[i],
                loess=smooth.fit[i],
                loess_low=low[i],
                loess_high=high[i],
                relevant=int(finest <= octave <= coarsest),
            )


def range_row(finding: Finding, cell: float) -> Row:
    finest, coarsest = finding.relevant or (math.nan, math.nan)
    explained = finding.sequences["additive"].curve.explained
    return _row(
        finding,
        sites=finding.sites,
        variogram_range=finding.variography.reach if finding.variography.has_range else None,
        highest_octave=highest_octave(finding.variography.reach, cell),
        finest_level=finest,
        coarsest_level=coarsest,
        finest_cell_size=cell * 2**finest,
        coarsest_cell_size=cell * 2**coarsest,
        explained_by_base=explained[0],
        explained_by_all=explained[-1],
    )


def bin_rows(finding: Finding) -> Iterator[Row]:
    bins = finding.variography.empirical
    for pairs, distance, semivariance in zip(
        bins.pairs, bins.distance, bins.semivariance, strict=True
    ):
        yield _row(
            finding,
            log=int(finding.logged),
            pairs=pairs,
            distance=distance,
            semivariance=semivariance,
        )


def variogram_model_rows(finding: Finding) -> Iterator[Row]:
    for model in finding.variography.models:
        yield _row(
            finding,
            log=int(finding.logged),
            model=model.shape,
            nugget=model.nugget,
            partial_sill=model.partial_sill,
            range=model.range,
            nu=model.nu if model.shape == "matern" else None,
            practical_range=model.practical_range,
            misfit=model.misfit,
        )
