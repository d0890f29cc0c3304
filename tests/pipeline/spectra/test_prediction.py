import json
import re
from io import BytesIO

import numpy as np
import pandas as pd
import pytest

from cloudmap.demo.landscape import Landscape
from cloudmap.demo.study import spectral_survey
from cloudmap.errors import InputError
from cloudmap.pipeline.spectra.prediction import predict_from_spectra
from cloudmap.pipeline.spectra.request import SpectraRequest
from tests.jobs import command

LAND = Landscape.generate(40, 40)
FILES = spectral_survey(LAND, sites=20, analysed=60)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    for name, content in FILES.items():
        (tmp_path / name).write_bytes(content)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def predict(**options):
    usual = {
        "spectra": ("nir.csv", "mir.csv"),
        "units": ("nm", "cm-1"),
        "lab": "lab.csv",
        "id": "sample",
    }
    usual |= {"properties": ("clay",), "output": "out.csv", "folds": 4, "plain": True}
    return predict_from_spectra(SpectraRequest(**usual | options)), pd.read_csv("out.csv")


def edit(name, change):
    change(pd.read_csv(name, dtype=object)).to_csv(name, index=False)


def test_lab_values_stay_and_predictions_state_their_error():
    result, table = predict(site="profile")
    lab = pd.read_csv("lab.csv")
    has_lab = lab["clay"].notna()
    assert table[["sample", "x", "top", "ph"]].equals(lab[["sample", "x", "top", "ph"]])
    assert table["clay"][has_lab].equals(lab["clay"][has_lab])
    assert table["clay_sd"].isna().equals(has_lab)
    assert (table["clay_source"] == "lab").equals(has_lab)
    assert result.bands == 84 + 89  # 840 to 2,500 nm, and 3,960 to 440 per cm
    assert result.properties[0].filled == 40
    truth = pd.read_csv(BytesIO(spectral_survey(LAND, sites=20, analysed=100)["lab.csv"]))["clay"]
    misses = ((table["clay"] - truth) / table["clay_sd"]).dropna()
    assert 0.5 < np.sqrt(np.mean(misses**2)) < 1.5


def test_order_replicates_band_names_and_decimal_commas_change_nothing(folder):
    expected = predict()[1]
    edit(
        "nir.csv",
        lambda t: (
            pd.concat([t, t[:7]])
            .iloc[::-1, ::-1]
            .rename(columns=lambda c: re.sub(r"^(\d+)", r"X\1_nm", c))
        ),
    )
    edit("mir.csv", lambda t: t.rename(columns=lambda c: re.sub(r"^(\d+)", r"\1 cm-1", c)))
    for name in ("mir.csv", "lab.csv"):
        (folder / name).write_text((folder / name).read_text().replace(",", ";").replace(".", ","))
    result, table = predict(units=())
    assert result.replicates == 7
    pd.testing.assert_frame_equal(table, expected)


def test_signs_limits_and_samples_without_a_scan_survive():
    edit("lab.csv", lambda t: t.assign(x="-" + t["x"], clay=["<4", *t["clay"][1:]], note="=1+1"))
    edit("mir.csv", lambda t: t[:-10])
    result, table = predict()
    assert (table["x"] < 0).all()
    assert table["clay"][0] == "<4"
    assert table["note"][0] == "'=1+1"
    assert result.unscanned == 10
    assert set(table["clay_source"][-10:].dropna()) == {"lab"}


def test_predictions_keep_within_bounds():
    edit("lab.csv", lambda t: t.assign(clay=t["clay"].where(t["clay"].astype(float) < 45)))
    table = predict(bounds={"clay": (0, 45)})[1]
    assert table["clay"].max() == 45
    assert table["clay_outlier"][table["clay"] == 45].str.contains("beyond").all()


def test_the_command_scores_held_out_samples_of_one_table():
    pd.read_csv("lab.csv").merge(pd.read_csv("nir.csv")).to_csv("both.csv", index=False)
    done = command(
        "spectra",
        "both.csv",
        "-p",
        "soc",
        "-o",
        "out.csv",
        "--holdout",
        "top=70",
        "--folds",
        3,
        "--json",
    )
    (soc,) = json.loads(done.stdout)["properties"]
    tested = pd.read_csv("out.csv").query("top == 70 and soc_source == 'lab'")
    assert soc["cross_validation"]["samples"] == 60 - len(tested)
    assert soc["holdout"]["rmse"] == pytest.approx(
        np.sqrt(np.mean((tested["soc"] - tested["soc_predicted"]) ** 2)), rel=1e-3
    )


def test_only_its_own_output_is_replaced(folder):
    predict()
    predict()
    (folder / "link.csv").symlink_to("out.csv")
    (folder / "notes.csv").write_text("mine")
    for options in ({"output": "lab.csv"}, {"output": "notes.csv"}, {"lab": "link.csv"}):
        with pytest.raises(InputError, match="not replaced"):
            predict(**options)
    assert (folder / "lab.csv").read_bytes() == FILES["lab.csv"]
    with pytest.raises(InputError, match="do not calibrate on predictions"):
        predict(lab="out.csv", output="again.csv")


@pytest.mark.parametrize(
    ("file", "change", "options", "message"),
    [
        ("lab.csv", None, {"units": ()}, "wavelengths or wavenumbers"),
        ("lab.csv", None, {"units": ("nm", "nm")}, "Check their units"),
        ("lab.csv", None, {"id": None}, "Name it with --id"),
        ("lab.csv", None, {"properties": ("cley",)}, "Did you mean 'clay'"),
        ("lab.csv", None, {"spectra": ("lab.csv",), "units": ()}, "fewer than 10 bands"),
        ("lab.csv", lambda t: t.assign(sample="x" + t["sample"]), {}, "Check that the ids match"),
        ("lab.csv", lambda t: t.assign(sample=t["profile"]), {}, "its own id"),
        ("lab.csv", lambda t: t.assign(clay=t["clay"].fillna("lost")), {}, "list it in --missing"),
        (
            "nir.csv",
            lambda t: t.assign(**{"900": ["", *t["900"][1:]]}),
            {},
            "row 2, column '900'.*gap",
        ),
    ],
)
def test_faults_are_named(file, change, options, message):
    if change:
        edit(file, change)
    with pytest.raises(InputError, match=message):
        predict(**options)


def test_other_columns_come_through_as_a_job_can_read_them():
    def more(table):
        rest = len(table) - 3
        return table.assign(
            cd=["<0.2", "-", "-0.1"] + ["1"] * rest,
            bag=["007", "-", "123456789012345"] + ["1"] * rest,
        )

    edit("lab.csv", more)
    predict()
    table = pd.read_csv("out.csv", dtype=object, keep_default_na=False)
    assert table["cd"][:3].tolist() == ["<0.2", "", "-0.1"]
    assert table["bag"][:3].tolist() == ["007", "", "123456789012345"]
