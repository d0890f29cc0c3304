"""Write synthetic inputs for both example jobs, each in a folder with a copy of its job file.

python examples/landscape.py NEW_FOLDER
"""

import datetime
import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from cloudmap.demo.files import geotiff
from cloudmap.demo.landscape import Landscape
from cloudmap.demo.study import soil_at, spectral_survey
from cloudmap.projection import reproject
from cloudmap.store.tables import to_csv

Files = Iterator[tuple[str, bytes]]
# The reflectance of bare soil, and what full green cover adds to it.
BANDS = {"blue": (0.09, -0.06), "red": (0.2, -0.16), "nir": (0.25, 0.25), "mir": (0.3, -0.2)}


def land_cover(land: Landscape) -> bytes:
    """CORINE codes from a town through fields to forest, with a lake on the lowest ground."""
    edges = np.quantile(land.greenness, [0.03, 0.35, 0.5, 0.65, 0.8])
    codes = np.array([112, 211, 223, 231, 324, 311], np.int16)[np.digitize(land.greenness, edges)]
    return geotiff(
        land.grid,
        np.where(land.elevation < np.quantile(land.elevation, 0.02), np.int16(512), codes),
    )


def modis(land: Landscape, rng: np.random.Generator) -> Files:
    """A year of 16-day composites, with a few cloudy cells in each."""
    for day in range(0, 365, 16):
        date = datetime.date(2009, 1, 1) + datetime.timedelta(day)
        green = land.greenness * (0.8 - 0.2 * np.cos(day / 58.1 - 0.3 * land.unseen))
        for band, (bare, cover) in BANDS.items():
            reflectance = bare + cover * green + rng.normal(0, 0.005, green.shape)
            yield (
                f"modis/{band}_{date}.tif",
                geotiff(land.grid, (reflectance * 1e4).astype(np.int16), scale=1e-4),
            )
        yield (
            f"modis/reliability_{date}.tif",
            geotiff(land.grid, np.uint8(3) * (rng.random(green.shape) < 0.05)),
        )


def climate(land: Landscape) -> Files:
    for month in range(1, 13):
        summer = -np.cos((month - 1) * np.pi / 6)
        mean = 12 + 10 * summer - 0.0065 * land.elevation
        rain = (60 + 20 * summer) * (1 + land.elevation / 1000)
        for name, values in {
            "tmin": mean - 4 - summer,
            "tmax": mean + 4 + summer,
            "prec": rain,
        }.items():
            yield f"climate/{name}_{month:02d}.tif", geotiff(land.grid, values.astype(np.float32))


def topsoil(land: Landscape, points: int, rng: np.random.Generator) -> bytes:
    grid = land.grid
    rows, cols = (rng.integers(size, size=points) for size in grid.window.shape)
    soc, ph, _, _, clay = soil_at(land, rows, cols, np.full(points, 10), rng).T
    scatter = rng.lognormal(0, 0.15, (5, points))
    phosphorus = 10 * soc * scatter[0]
    columns = {
        "ph_water": ph,
        "ph_cacl2": ph - (0.9 - 0.01 * clay) * scatter[1],
        "cec": (0.5 * clay + 3 * soc) * scatter[2],
        "caco3": 150 * np.maximum(ph - 6.5, 0),
        "oc": 10 * soc,
        "n": 10 * soc / (20 - 1.5 * ph) * scatter[3],
        "k": 8 * clay * scatter[4],
    }
    cells = [
        range(1, points + 1),
        *reproject(grid.x(cols), grid.y(rows), grid.crs, "EPSG:4326"),
        [round(value, 1) if value >= 10 else "<10" for value in phosphorus],
        *(values.round(2) for values in columns.values()),
    ]
    return to_csv(["point", "lon", "lat", "p", *columns], zip(*cells, strict=True))


def area(land: Landscape) -> bytes:
    left, bottom, right, top = np.add(land.grid.bounds, [250, 250, -250, -250])
    x, y = np.array([[left, right, right, left, left], [bottom, bottom, top, top, bottom]])
    ring = np.column_stack(reproject(x, y, land.grid.crs, "EPSG:4326")).tolist()
    return json.dumps({"type": "Polygon", "coordinates": [ring]}).encode()


def ballabio(land: Landscape, sites: int = 300) -> Files:
    rng = np.random.default_rng(0)
    yield "topsoil.csv", topsoil(land, sites, rng)
    yield "area.geojson", area(land)
    yield "geology.tif", geotiff(land.grid, land.rock)
    yield from modis(land, rng)
    yield from climate(land)


def rentschler(land: Landscape, sites: int = 130) -> Files:
    yield from spectral_survey(land, sites).items()


def write_example(folder: Path, land: Landscape, inputs: Files) -> Path:
    """The folder is named after its example, and is new. Returns its job file."""
    shared = {
        "cloudmap.toml": Path(__file__).with_name(f"{folder.name}.toml").read_bytes(),
        "dem.tif": geotiff(land.grid, land.elevation),
        "corine.tif": land_cover(land),
    }
    folder.mkdir(parents=True)
    for name, content in (*shared.items(), *inputs):
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_bytes(content)
    return folder / "cloudmap.toml"


if __name__ == "__main__":
    if len(sys.argv) != 2 or Path(sys.argv[1]).exists():
        sys.exit("Give one folder that does not exist yet: python examples/landscape.py NEW_FOLDER")
    landscape = Landscape.generate(400, 500)
    for example, files in {"ballabio-2019": ballabio, "rentschler-2022": rentschler}.items():
        print(write_example(Path(sys.argv[1]) / example, landscape, files(landscape)))
