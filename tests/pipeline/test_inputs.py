import shutil

import numpy as np
from numpy.testing import assert_array_equal

from cloudmap.covariates.engine import Threads
from cloudmap.pipeline.inputs import upload_local
from cloudmap.pipeline.plan import make_plan
from tests.jobs import load


def test_local_rasters_are_uploaded_once_with_their_sidecars(job_file, bucket):
    (job_file.parent / "geology.tif.aux.xml").write_text(
        '<PAMDataset><PAMRasterBand band="1"><NoDataValue>3</NoDataValue></PAMRasterBand></PAMDataset>'
    )
    plan, notes = make_plan(load(job_file, output=bucket)), []
    upload_local(plan.stack, plan.workspace, notes.append)
    stack = upload_local(plan.stack, plan.workspace, notes.append)
    assert len(notes) == 3
    assert [own.key for own in stack.covariates] == [own.key for own in plan.stack.covariates]
    shutil.rmtree(job_file.parent)
    for covariate in stack.covariates:
        covariate.ingest(Threads())
    assert_array_equal(
        np.unique(stack.covariates[-1].read(plan.workspace.grid.window, ["geology"])),
        [1, 2, np.nan],
    )
