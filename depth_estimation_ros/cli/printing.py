"""Progress and figures. Progress goes to stderr, so that stdout can be piped."""

import json
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from rich.progress import Progress


def progress_bar(shown: bool = True) -> "Progress":
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    return Progress(*columns, console=Console(stderr=True, quiet=not shown))


def print_figures(figures: Iterable[tuple[str, Any]], as_json: bool) -> None:
    if as_json:
        click.echo(json.dumps(dict(figures)))
        return
    for name, value in figures:
        click.echo(f"{name:<40} {value:.4g}" if isinstance(value, float) else f"{name:<40} {value}")
