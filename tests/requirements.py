"""Programs that tests need. A missing one skips the test on a laptop and fails it in CI."""

import os
import shutil

import pytest


def unavailable(reason):
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"{reason} (with CI=true this may not be skipped)")
    pytest.skip(reason)


def program(name):
    return shutil.which(name) or unavailable(f"{name} is not installed")
