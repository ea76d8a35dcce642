"""The arguments and options that several commands take."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from outpace.client import Client

ON_A_SERVICE = "Using a service, at OUTPACE_URL with OUTPACE_API_KEY"

JobId = Annotated[str, typer.Argument(help="The job's id.")]
JobFile = Annotated[Path, typer.Argument(help="The request, as YAML or JSON; - for stdin.")]
DataFiles = Annotated[
    list[Path] | None,
    typer.Argument(help="Data for the job. Several are joined by date."),
]
Name = Annotated[str | None, typer.Option(metavar="TEXT", help="A label for the data set.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for a script.")]
AsCsv = Annotated[
    bool, typer.Option("--csv", help="Print the series over time, or a sweep's runs, as CSV.")
]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Print only the id.")]
ReportFile = Annotated[
    Path | None, typer.Option("--report", metavar="FILE.html", help="Also save the report.")
]
PolicyFile = Annotated[
    Path | None,
    typer.Option("--policy", metavar="FILE.safetensors", help="Also save the trained policy."),
]
Timeout = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", min=0, help="Stop waiting after this. The job goes on."),
]


def connect(context: typer.Context) -> "Client":
    """The client. Its key comes from the environment, since others can read a command line."""
    from outpace.client import Client

    return context.with_resource(Client())
