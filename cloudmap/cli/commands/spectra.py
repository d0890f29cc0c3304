from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Literal

import typer

from cloudmap.cli.options import AsJson
from cloudmap.cli.outcome import failures, show
from cloudmap.errors import InputError
from cloudmap.report.wording import counted, fixed, number

if TYPE_CHECKING:
    from cloudmap.pipeline.spectra.prediction import SpectraResult


def spectra(
    files: Annotated[
        list[str],
        typer.Argument(
            metavar="SPECTRA...", help="A table for each instrument, with a column for each band."
        ),
    ],
    properties: Annotated[
        list[str],
        typer.Option(
            "--property", "-p", metavar="COLUMN", help="Lab values to fill in. Repeatable."
        ),
    ],
    output: Annotated[
        str, typer.Option("--output", "-o", metavar="CSV", help="The sample table to write.")
    ],
    lab: Annotated[
        str | None,
        typer.Option(metavar="TABLE", help="The lab values, if they are not beside the spectra."),
    ] = None,
    sample_id: Annotated[
        str | None,
        typer.Option("--id", metavar="COLUMN", help="Sample ids, which join the tables."),
    ] = None,
    site: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="Site ids, which keep a profile in one fold."),
    ] = None,
    unit: Annotated[
        list[str] | None,
        typer.Option(metavar="nm|um|cm-1", help="Of the bands, once for each file."),
    ] = None,
    splice: Annotated[
        float | None,
        typer.Option(metavar="NM", help="Where to cut overlapping instruments. Default: 2500."),
    ] = None,
    bounds: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PROPERTY=LOW,HIGH", help="Keep predictions within these. Repeatable."
        ),
    ] = None,
    holdout: Annotated[
        str | None,
        typer.Option(metavar="COLUMN=VALUE", help="Lab samples that only test the models."),
    ] = None,
    folds: Annotated[int, typer.Option(help="Of the cross-validation.")] = 10,
    plain: Annotated[bool, typer.Option("--plain", help="One model of the raw spectra.")] = False,
    seed: Annotated[int, typer.Option(help="Of the folds.")] = 0,
    missing: Annotated[
        list[str] | None,
        typer.Option(metavar="CODE", help="A code for a missing value. Repeatable."),
    ] = None,
    decimal: Annotated[
        Literal[".", ","] | None, typer.Option(help="The decimal mark, if it is in doubt.")
    ] = None,
    encoding: Annotated[str, typer.Option(help="Of text files.")] = "utf-8",
    as_json: AsJson = False,
) -> None:
    """Fill in lab values from spectra by PLS regression."""
    with failures(as_json):
        from cloudmap.pipeline.spectra.prediction import predict_from_spectra
        from cloudmap.pipeline.spectra.request import SpectraRequest

        column, _, value = (holdout or "").partition("=")
        request = SpectraRequest(
            spectra=tuple(files),
            properties=tuple(properties),
            output=output,
            lab=lab,
            id=sample_id,
            site=site,
            units=tuple(unit or ()),
            splice=splice,
            bounds=dict(map(_bounds, bounds or ())),
            holdout={column: (value,)} if holdout else {},
            folds=folds,
            plain=plain,
            seed=seed,
            missing=tuple(missing or ()),
            decimal=decimal,
            encoding=encoding,
        )
        show(predict_from_spectra(request), as_json, _describe)


def _bounds(text: str) -> tuple[str, tuple[float, float]]:
    name, _, pair = text.rpartition("=")
    try:
        low, high = map(float, pair.split(","))
    except ValueError:
        low = high = 0
    if not low < high:
        raise InputError(f"--bounds {text} is not a range. Write it as in --bounds sand=0,100.")
    return name, (low, high)


def _describe(result: SpectraResult) -> str:
    lines = [
        f"{counted(result.samples, 'sample')}, {result.bands:,} bands; {result.unscanned:,} "
        "without a spectrum, "
        f"{counted(result.replicates, 'repeated scan')} averaged"
    ]
    for own in result.properties:
        lines.append(f"{own.property}: {own.filled:,} filled in, {own.outliers:,} flagged")
        for label, score in (("cross-validation", own.cross_validation), ("hold-out", own.holdout)):
            if score:
                lines.append(
                    f"  {label} on {score.samples:,}: RMSE {number(score.rmse)}, explained variance "
                    f"{fixed(score.explained_variance)}, {score.coverage:.0%} within 90% intervals"
                )
    name = result.properties[0].property
    return "\n".join(
        [*lines, f'Wrote {result.output}. In the job, give {name} error = "{name}_sd".']
    )
