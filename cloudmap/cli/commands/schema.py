import json
from typing import Annotated

import typer


def schema(
    markdown: Annotated[
        bool, typer.Option("--markdown", help="Print the reference page instead.")
    ] = False,
) -> None:
    """Print the job file's JSON Schema, for editors."""
    from cloudmap.job.reference import reference
    from cloudmap.job.schema import json_schema

    text = reference() if markdown else json.dumps(json_schema(), indent=1) + "\n"
    # As bytes, since a redirected output on Windows is not UTF-8.
    typer.echo(text.encode(), nl=False)
