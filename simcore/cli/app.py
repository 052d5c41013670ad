"""The table of commands."""

from typing import Annotated

import typer

import simcore
from simcore.cli import catalogue, estimating, inspecting, results, running

app = typer.Typer(no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"simcore {simcore.__version__}")
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Which error estimator to trust, answered by simulation. Start with: simcore run quick --out DIR

    Exit status: 0 complete or queued, 1 some cases failed, 2 bad input, 3 incomplete.
    """


for command in (
    estimating.estimate,
    running.run,
    running.submit,
    inspecting.status,
    running.cancel,
    results.summary,
    results.report,
    running.reproduce,
    inspecting.replay,
    catalogue.init,
):
    app.command()(command)
app.command("list")(catalogue.list_names)
