"""What a reader should know before relying on the maps, in plain sentences."""

from collections.abc import Iterator

from cloudmap.report.bars import INTERVAL, chance
from cloudmap.report.contents import Contents, Subject
from cloudmap.report.wording import listed, share

WEAK = 0.1
"""Explained variance under which a map adds little to the samples' mean."""
SPATIAL_GAP = 0.1
OUTSIDE = 0.2
UNMAPPED = 0.2

_SENTENCES = {
    "weak": "The map is little or no better than the mean of the samples for {}.",
    "narrow": "The 90% interval holds clearly fewer than 90% of the held-out samples for {}.",
    "clustered": "Random folds flatter the map, so rely on the spatial figures, for {}.",
    "outside": "Over a fifth of the map is outside the area of applicability, where the "
    "validation does not speak for it, for {}.",
}


def cautions(contents: Contents) -> list[str]:
    found = {subject.label: set(_faults(contents, subject)) for subject in contents.subjects}
    sentences = [
        sentence.format(listed(names, most=6))
        for fault, sentence in _SENTENCES.items()
        if (names := [name for name, own in found.items() if fault in own])
    ]
    coverage = contents.metrics["coverage"]
    if (lost := 1 - coverage["mapped_cells"] / coverage["area_cells"]) > UNMAPPED:
        worst = max(coverage["lost"], key=lambda name: coverage["lost"][name]["cells"])
        sentences.append(
            f"{share(lost)} of the area lacks a covariate and is not mapped. The costliest is {worst}."
        )
    return sentences


def _faults(contents: Contents, subject: Subject) -> Iterator[str]:
    if subject.applicable is not None and subject.applicable < 1 - OUTSIDE:
        yield "outside"
    scores = {
        s["design"]: s for s in contents.scores(subject) if s["explained_variance"] is not None
    }
    if not scores:
        return
    first = next(iter(scores.values()))
    if first["explained_variance"] < WEAK:
        yield "weak"
    if first["interval_coverage"] < INTERVAL - max(
        chance(INTERVAL, contents.sample_size(first)), 0.03
    ):
        yield "narrow"
    if {"random", "knndm"} <= scores.keys():
        random, spatial = (scores[name]["explained_variance"] for name in ("random", "knndm"))
        if random - spatial > SPATIAL_GAP:
            yield "clustered"
