"""A paragraph for a paper's methods, from what the run recorded. It names no file and no site."""

from collections.abc import Iterable, Iterator

from cloudmap.projection import crs_label
from cloudmap.report.contents import Contents, Json
from cloudmap.report.wording import counted, fixed, listed, number, share

DESIGNS = {
    "random": "random folds",
    "knndm": "spatial folds (kNNDM)",
    "blocks": "spatial blocks",
    "column": "given folds",
    "holdout": "the hold-out set",
}
REFERENCES = {
    "Ballabio et al. 2019": "Mapping LUCAS topsoil chemical properties at European scale using "
    "Gaussian process regression. Geoderma 355, 113912.",
    "Behrens et al. 2018": "Multi-scale digital soil mapping with deep learning. "
    "Scientific Reports 8, 15244.",
    "Bishop et al. 1999": "Modelling soil attribute depth functions with equal-area quadratic "
    "smoothing splines. Geoderma 91, 27–45.",
    "Linnenbrink et al. 2024": "kNNDM CV: k-fold nearest-neighbour distance matching "
    "cross-validation for map accuracy estimation. Geoscientific Model Development 17, 5897–5912.",
    "Meinshausen 2006": "Quantile regression forests. "
    "Journal of Machine Learning Research 7, 983–999.",
    "Meyer & Pebesma 2021": "Predicting into unknown space? Estimating the area of applicability "
    "of spatial prediction models. Methods in Ecology and Evolution 12, 1620–1633.",
}
_KINDS = {
    "terrain": "terrain attributes of {}",
    "series": "summaries of the time series {}",
    "climate": "climate variables from {}",
    "categorical": "the classes of {}",
}
_ESTIMATES = {
    "expression": "calculated as {}",
    "pedotransfer": "estimated by a pedotransfer function",
    "rating": "scored from a rating table",
}
_KERNELS = {
    "isotropic": "an isotropic Matérn kernel",
    "per-covariate": "a Matérn kernel that has a length scale for each covariate",
}


def design_name(design: str) -> str:
    return DESIGNS.get(design, design)


def methods(contents: Contents, censored: bool) -> tuple[str, list[str]]:
    """The paragraph, and the references that it cites. ``censored``: some values were under a limit."""
    job = contents.record["job"]
    if contents.record.get("fitted_by"):
        fitting = [
            "The models were those of an earlier run, whose report describes their samples and "
            "fitting. The scores are that run's, and do not test this prediction."
        ]
    else:
        fitting = [
            *_samples(contents, censored),
            *_model(contents),
            *_combinations(contents),
            _validation(contents),
        ]
    sentences = [_mapping(contents), *_covariates(contents, job), *fitting, *_results(contents)]
    text = " ".join(sentences)
    return text, [f"{key}. {rest}" for key, rest in REFERENCES.items() if key in text]


def _span(words: Iterable[str]) -> str:
    """From the first to the last of some sorted figures."""
    first, *rest = words
    return f"{first} to {rest[-1]}" if rest and rest[-1] != first else first


def _mapping(contents: Contents) -> str:
    grid, subjects = contents.grid, contents.subjects
    depths = listed(own.depth.removesuffix("cm") for own in subjects if own.depth)
    return (
        f"We mapped {listed(own.property for own in subjects)}{depths and f' at {depths} cm'} over "
        f"{number(contents.metrics['coverage']['mapped_km2'])} km², in cells of {grid.dx:g} m "
        f"({crs_label(grid.crs)}), with cloudmap {contents.record['versions']['cloudmap']}."
    )


def _covariates(contents: Contents, job: Json) -> Iterator[str]:
    by_kind: dict[str, list[str]] = {}
    for name, own in job["covariates"].items():
        by_kind.setdefault(own["kind"], []).append(name)
    parts = [_KINDS.get(kind, "{}").format(listed(names)) for kind, names in by_kind.items()]
    yield f"The covariates were {'; '.join(parts)}; and the position of each cell."
    importance = contents.metrics.get("importance") or [{"by_octave": ()}]
    if (levels := len(importance[0]["by_octave"])) > 1:
        yield (
            f"Terrain was described at {levels} scales of a Gaussian pyramid (Behrens et al. 2018)."
        )


def _samples(contents: Contents, censored: bool) -> Iterator[str]:
    samples = contents.record["job"]["samples"]
    if censored:
        yield "Values under a detection limit were taken as half of it."
    if samples["depths"]:
        method = {"spline": "an equal-area spline (Bishop et al. 1999)"}.get(
            samples["depth_method"], "thickness-weighted means"
        )
        yield (
            f"Horizons were brought to these depths by {method}, where a profile covered at least "
            f"{share(samples['min_coverage'])} of the depth."
        )
    scores = [own for own in contents.metrics["scores"] if own["design"] != "holdout" and own["n"]]
    if sizes := sorted(map(contents.sample_size, scores)):
        each = "Each map" if len(contents.subjects) > 1 else "The map"
        yield f"{each} rests on {_span(map(number, sizes))} samples."


def _model(contents: Contents) -> Iterator[str]:
    model = contents.record["job"]["model"]
    kernel = _KERNELS.get(model["kernel"], "the sum of two Matérn kernels")
    smoothness = f" (ν = {model['nu']:g})" if model["nu"] else ""
    process = f"Gaussian process regression (Ballabio et al. 2019) with {kernel}{smoothness}"
    forest = f"a quantile regression forest of {counted(model['trees'], 'tree')} (Meinshausen 2006)"
    chosen = {"gp": process, "forest": forest}.get(
        model["kind"], f"a stack of {process} and {forest}"
    )
    yield f"The model was {chosen}{', fitted anew for each depth' * bool(contents.subjects[0].depth)}."
    if model.get("selection") == "annealing":
        yield "Covariates were selected by simulated annealing."
    transformed: dict[str, list[str]] = {}
    for subject in contents.subjects:
        for own in contents.entries("model", subject):
            if own.get("transform") not in (None, "", "none"):
                transformed.setdefault(own["transform"], []).append(subject.label)
    for transform, names in transformed.items():
        yield f"A {transform} transform was used for {listed(names)}."
    yield (
        "The maps give the mean on the property's own scale. Their standard deviation and quantiles "
        "describe a new measurement, its noise included."
    )


def _combinations(contents: Contents) -> Iterator[str]:
    job = contents.record["job"]
    for parts in contents.compositions.values():
        yield f"The parts {listed(parts)} were modelled as isometric log-ratios, so that they add up."
    for name, own in job["properties"].items():
        for key, way in _ESTIMATES.items():
            if own.get(key):
                yield f"At each sample, {name} was {way.format(own[key])}."
    for name, own in job["derived"].items():
        yield f"The map of {name} was calculated from the others' distributions as {own['expression']}."


def _validation(contents: Contents) -> str:
    own = contents.record["job"]["validation"]
    folds, again = own["folds"], f", repeated {own['repeats']} times" * (own["repeats"] > 1)
    ways = {
        "random": f"{folds}-fold cross-validation with random folds of sites{again}",
        "knndm": f"{folds}-fold cross-validation with folds matched to the map's distances from the "
        "samples (kNNDM; Linnenbrink et al. 2024)",
        "blocks": f"{folds}-fold cross-validation with spatial blocks{again}",
        "column": "cross-validation with predefined folds",
        "holdout": "a hold-out set that no fit saw",
    }
    return (
        f"Accuracy was assessed by {', and by '.join(ways.get(d, d) for d in contents.designs)}. "
        "Each model was tuned and fitted afresh within each fold."
    )


def _results(contents: Contents) -> Iterator[str]:
    design = contents.designs[0] if contents.designs else ""
    scores = [
        own
        for own in contents.metrics["scores"]
        if own["design"] == design and own["explained_variance"] is not None
    ]
    by_property: dict[str, list[float]] = {}
    for own in scores:
        by_property.setdefault(own["property"], []).append(own["explained_variance"])
    if scores:
        explained = (
            f"{_span(map(fixed, sorted(v)))} for {name}" for name, v in by_property.items()
        )
        covered = _span(map(share, sorted(own["interval_coverage"] for own in scores)))
        yield (
            f"With {design_name(design)}, the explained variance (1 − SSE/SST) was "
            f"{listed(explained)}, and the 90% intervals held {covered} of the held-out samples."
        )
    if inside := sorted(own.applicable for own in contents.subjects if own.applicable is not None):
        yield (
            f"The area of applicability (Meyer & Pebesma 2021) took in {_span(map(share, inside))} "
            "of the mapped area."
        )
