import html
import io

import numpy as np
import pytest
import rasterio

import cloudmap
from cloudmap.errors import InputError
from cloudmap.report import notebook, summaries
from tests import jobs
from tests.report.names import FORMULA, SCRIPT


def test_text_and_html_tell_the_same_and_names_stay_text(job, run):
    views = [
        (job, summaries.describe_job, notebook.job_html, "[[0.0, 5.0], [5.0, 15.0]]"),
        (
            cloudmap.check(job),
            summaries.describe_check,
            notebook.check_html,
            "70 rows × 90 columns",
        ),
        (run, summaries.describe_run, notebook.run_html, f"{run.scores[0]['rmse']:.3g}"),
    ]
    for value, as_text, as_html, fact in views:
        for words in (as_text(value), html.unescape(as_html(value))):
            assert fact in words
            assert SCRIPT in words
        assert "<script" not in as_html(value)


def test_a_job_shows_what_it_sets_and_no_signature(job_file):
    job = jobs.load(job_file, covariates__ndvi__source="https://example.org/a.tif?sig=hush")
    for view in (summaries.describe_job(job), notebook.job_html(job)):
        assert "https://example.org/a.tif" in view
        assert "hush" not in view
        assert "min_coverage" not in view


def test_a_plot_shows_the_chosen_map_in_its_place(run):
    figure = notebook.plot(run, FORMULA, "5-15", "q95")
    figure.savefig(io.BytesIO(), dpi=30)
    (image,) = figure.axes[0].images
    with rasterio.open(f"{run.run}/maps/_1_1_5-15cm_q95.tif") as cog:
        np.testing.assert_array_equal(image.get_array(), cog.read(1))
        np.testing.assert_allclose(image.get_extent(), np.take(cog.bounds, [0, 2, 1, 3]) / 1000)


def test_the_plot_of_validation_has_each_design_and_importance(run):
    figure = notebook.plot_validation(run, FORMULA)
    figure.savefig(io.BytesIO(), dpi=30)
    titles = [ax.get_title() for ax in figure.axes]
    assert titles == ["random folds", "spatial folds (kNNDM)", "importance"]
    assert len(figure.axes[0].collections[0].get_offsets()) == 60


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [(("=1+2",), r"'=1\+1'"), ((None, "0-6cm"), "'0-5cm'"), ((None, None, "means"), "'mean'")],
)
def test_a_plot_of_something_absent_names_the_nearest(run, arguments, remedy):
    with pytest.raises(InputError, match=f"Did you mean {remedy}"):
        notebook.plot(run, *arguments)
