import cloudmap
from cloudmap.cli.options import AsJson, JobFile, Settings, load
from cloudmap.cli.outcome import failures, show
from cloudmap.report.summaries import describe_check


def check(job: JobFile, settings: Settings = None, as_json: AsJson = False) -> None:
    """Find the faults of a job without computing, and print its plan."""
    with failures(as_json):
        show(cloudmap.check(load(job, settings)), as_json, describe_check)
