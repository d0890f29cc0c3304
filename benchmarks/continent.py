"""Write a synthetic job of the size of Ballabio et al. (2019). Its soil is invented.

    python -m benchmarks.continent FOLDER [--share 1]

At full size it has 72 million land cells of 250 m, 21,682 samples of 8 properties, 100 numeric
covariates and 99 classes. The coast and the broad patterns are those of OpenGeoHub's 4 km layers of
Europe (CC BY-SA 4.0). With a share, only that part of the land is made, and it holds all the samples.
"""

import argparse
import datetime
from dataclasses import replace
from pathlib import Path

import numpy as np
import rasterio
from scipy import ndimage

import cloudmap
from benchmarks.measure import DATA
from benchmarks.synthetic import pattern, write_cog
from cloudmap.grid import Grid, Window
from cloudmap.store.tables import to_csv

LAND_CELLS, SAMPLES, NUMERIC = 72_000_000, 21_682, 100
CLASSES = {"cover": 44, "rock": 33, "landform": 22}
PROPERTIES = (
    "ph_water",
    "ph_cacl2",
    "cec",
    "carbonate",
    "cn",
    "nitrogen",
    "phosphorus",
    "potassium",
)
CENTRE = 4_400_000, 2_850_000
FINER = 16
JOB = """# Synthetic: written by benchmarks/continent.py.
output = "out"
grid.like = "dem.tif"
samples = { path = "samples.csv", x = "x", y = "y", crs = "EPSG:3035" }
covariates.dem = { kind = "terrain", source = "dem.tif", octaves = 2 }
covariates.ndvi = { kind = "series", source = "ndvi_*.tif", harmonics = 2, components = 3 }
covariates.nir = { kind = "series", source = "nir_*.tif", harmonics = 2, components = 3 }
"""


class Continent:
    def __init__(self, folder: Path, share: float) -> None:
        self.folder, self.rng = folder, np.random.default_rng(0)
        with rasterio.open(DATA / "data/europe-4km/lst_night_m01.tif") as source:
            land, t = source.read_masks(1) > 0, source.transform
        coarse = Grid("EPSG:3035", t.c, t.f, t.a, t.a, *land.shape)
        rows, cols = np.nonzero(land)
        nearest = np.argsort(np.hypot(coarse.x(cols) - CENTRE[0], coarse.y(rows) - CENTRE[1]))
        land[rows[far := nearest[round(share * LAND_CELLS / FINER**2) :]], cols[far]] = False
        self.window = Window.around(*np.nonzero(land))
        self.coarse = coarse.crop(self.window)
        self.land = land[self.window.slices].repeat(FINER, 0).repeat(FINER, 1)
        cells = self.rng.choice(np.flatnonzero(self.land), SAMPLES, replace=False)
        self.sites = np.unravel_index(cells, self.land.shape)
        self.drivers: list[np.ndarray] = []

    def grid(self, finer: int = FINER) -> Grid:
        own = self.coarse
        return replace(
            own,
            dx=own.dx / finer,
            dy=own.dy / finer,
            height=own.height * finer,
            width=own.width * finer,
        )

    def field(
        self, name: str, detail: float, finer: int = FINER, falloff: float = 1.8
    ) -> np.ndarray:
        """A real layer, standardised and refined, with invented detail. It also drives the soil."""
        with rasterio.open(DATA / f"data/europe-4km/{name}.tif") as source:
            broad = source.read(1, masked=True)[self.window.slices].astype(np.float32)
        broad = ((broad - broad.mean()) / broad.std()).filled(0).astype(np.float32)
        values = ndimage.zoom(broad, finer, order=1, grid_mode=True, mode="nearest")
        values += detail * pattern(values.shape, self.rng, falloff)
        self.drivers.append(values[self.sites[0] * finer // FINER, self.sites[1] * finer // FINER])
        return values

    def write(self, name: str, values: np.ndarray, scale: float = 1) -> None:
        nodata = {"u": 255, "i": -3000, "f": -9999}[values.dtype.kind]
        write_cog(
            self.folder / f"{name}.tif",
            self.grid(),
            np.where(self.land, values, nodata).astype(values.dtype),
            nodata,
            scale,
        )

    def write_series(self, name: str) -> None:
        mean, swing = self.field("chelsa_bio14", 1), self.field("lst_night_m06", 1)
        for day in range(0, 365, 16):
            clouded = pattern(mean.shape, self.rng)
            values = 5000 + 700 * mean - (1500 + 400 * swing) * np.cos(day / 58.1) + 200 * clouded
            date = datetime.date(2009, 1, 1) + datetime.timedelta(day)
            self.write(
                f"{name}_{date}", np.where(clouded > 1.5, -3000, values).astype(np.int16), 1e-4
            )

    def write_classes(self, name: str, count: int) -> None:
        field = self.field("elevation", 1.5)
        classes = np.digitize(field, np.quantile(self.drivers.pop(), np.arange(1, count) / count))
        self.drivers.append(self.rng.normal(size=count)[classes[self.sites]])
        self.write(name, classes.astype(np.uint8))

    def write_samples(self) -> None:
        drivers, columns = np.array(self.drivers[:20]), []
        for number in range(len(PROPERTIES)):
            weights = self.rng.normal(size=(2, len(drivers))) * (
                self.rng.random((2, len(drivers))) < 0.5
            )
            first, second = (own / own.std() for own in weights @ drivers)
            unseen = pattern(self.land.shape, self.rng)[self.sites]
            soil = (
                np.tanh(first)
                + 0.4 * np.sin(first + 2 * second)
                + 0.3 * unseen
                + self.rng.normal(0, 0.55, SAMPLES)
            )
            columns.append(6.3 + soil if number < 2 else 20 * np.exp(0.6 * soil))
        place = self.grid().x(self.sites[1]), self.grid().y(self.sites[0])
        rows = np.column_stack([*place, *columns]).round(2).tolist()
        (self.folder / "samples.csv").write_bytes(to_csv(["x", "y", *PROPERTIES], rows))


def write_continent(folder: Path, share: float = 1) -> Path:
    folder.mkdir(parents=True)
    continent, job = Continent(folder, share), folder / "cloudmap.toml"
    continent.write("dem", 500 + 450 * continent.field("elevation", 0.3, falloff=2.3))
    for name in ("ndvi", "nir"):
        continent.write_series(name)
    for name, count in CLASSES.items():
        continent.write_classes(name, count)
    job.write_text(JOB.replace("samples =", "# samples ="))
    lines = [
        f'covariates.{name} = {{ kind = "categorical", source = "{name}.tif" }}' for name in CLASSES
    ]
    climate = sorted(path.stem for path in (DATA / "data/europe-4km").glob("[cl]*.tif"))
    for number in range(NUMERIC - sum(map(len, cloudmap.check(job).covariates.values()))):
        write_cog(
            folder / f"climate{number}.tif",
            continent.grid(4),
            continent.field(climate[number % len(climate)], 0.3, 4),
        )
        lines.append(f'covariates.climate{number}.source = "climate{number}.tif"')
    continent.write_samples()
    job.write_text(
        JOB + "\n".join([*lines, *(f"properties.{name} = {{}}" for name in PROPERTIES)]) + "\n"
    )
    return job


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--share", type=float, default=1)
    print(write_continent(**vars(parser.parse_args())))
