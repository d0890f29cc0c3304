import inspect
import subprocess
import sys
import zipfile
from pathlib import Path

import cloudmap

ROOT = Path(__file__).parents[1]


def test_every_public_name_loads_whatever_was_imported_before():
    import cloudmap.covariates.lazy
    import cloudmap.scales.variogram

    assert {"Job", "run", "open", "covariates", "GaussianProcess", "QuantileForest"} <= set(
        dir(cloudmap)
    )
    assert all(callable(getattr(cloudmap, name)) for name in cloudmap.__all__)


def test_a_function_does_not_hide_the_modules_of_its_namesake():
    import cloudmap.covariates.terrain.steps as steps
    import cloudmap.scales.variogram as variogram

    assert steps is sys.modules["cloudmap.covariates.terrain.steps"]
    assert variogram is sys.modules["cloudmap.scales.variogram"]
    assert list(inspect.signature(cloudmap.covariates).parameters) == ["job"]
    assert "lazy, chunked" in cloudmap.covariates.__doc__


def test_the_wheel_holds_every_file_of_the_package(tmp_path):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path],
        cwd=ROOT,
        check=True,
    )
    packed = zipfile.ZipFile(
        tmp_path / f"cloudmap_dsm-{cloudmap.__version__}-py3-none-any.whl"
    ).namelist()
    own = [
        path
        for path in (ROOT / "cloudmap").rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    ]
    assert {name for name in packed if name.startswith("cloudmap/")} == {
        path.relative_to(ROOT).as_posix() for path in own
    }
