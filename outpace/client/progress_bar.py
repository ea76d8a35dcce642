"""A job's progress, on a terminal or in a notebook."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich import progress
from rich.console import Console

from outpace.progress import Listener


@contextmanager
def progress_bar(stage: str = "") -> Iterator[Listener]:
    """Draws on standard error, and draws nothing where that is a file or a pipe."""
    console = Console(stderr=True)
    with progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeElapsedColumn(),
        progress.TextColumn("{task.description}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (console.is_interactive or console.is_jupyter),
    ) as bar:
        task = bar.add_task(stage, total=1)

        def show(done: float, stage: str) -> None:
            # A backtest's stages quote the names of its strategies.
            bar.update(task, completed=done, description="".join(filter(str.isprintable, stage)))

        yield show
