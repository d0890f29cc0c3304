import time

import botocore.session
import numpy as np
import planetary_computer.settings
import pytest
from botocore.config import Config

from cloudmap.errors import InputError
from cloudmap.sources import signing
from cloudmap.sources.signing import Signer
from tests.covariates.scenery import derive, write
from tests.covariates.test_series import VALUES
from tests.sources.stac.items import item, save

SIGNED = []


def presign(href):
    """MinIO checks these signatures itself. The first has expired by the time it is used."""
    bucket, _, key = href.removeprefix("s3://").partition("/")
    client = botocore.session.get_session().create_client(
        "s3", config=Config(signature_version="s3v4")
    )
    seconds = 600 if SIGNED else 1
    SIGNED.append(
        client.generate_presigned_url("get_object", {"Bucket": bucket, "Key": key}, seconds)
    )
    time.sleep(1.1 * (seconds == 1))
    return SIGNED[-1]


def careless(href):
    raise ValueError("the password hush was refused")


def test_an_expired_signature_is_renewed_once_and_then_reused(tmp_path, s3, bucket):
    s3.put(write(tmp_path / "a.tif", VALUES[0]), f"{bucket}/a.tif")
    url = save(tmp_path / "one.json", item("one", "2021-01-01", {"a": f"{bucket}/a.tif"}))
    table = {"stac": {"url": url, "signer": f"{__name__}:presign"}}
    for tile in (64, 8):
        np.testing.assert_array_equal(derive(table, tmp_path, tile=tile)[""], VALUES[0])
        assert len(SIGNED) == 2


def test_planetary_computer_fetches_a_new_token_only_after_a_refusal(api, monkeypatch):
    api.configure()
    monkeypatch.setattr(planetary_computer.settings.Settings.get(), "sas_url", f"{api.url}/token")
    signer = Signer("planetary-computer")
    red, nir = (f"https://account.blob.core.windows.net/container/{b}.tif" for b in ("B04", "B08"))
    first = signer.sign(red)
    assert first.startswith(f"{red}?")
    assert signer.sign(nir) == first.replace("B04", "B08")
    signer.forget(red)
    assert signer.sign(red) != first


def test_a_failing_signer_is_named_without_its_message(monkeypatch):
    monkeypatch.setattr(signing, "_PAUSES", (0, 0))
    with pytest.raises(InputError, match="careless' raised ValueError") as failure:
        Signer(f"{__name__}:careless").sign("https://127.0.0.1/a.tif")
    assert "hush" not in str(failure.value)
    assert failure.value.__context__ is None
