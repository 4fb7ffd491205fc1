"""`serve`."""

import os
from typing import Annotated

import typer

from fairexplain.api.options import Option, refuse_unused
from fairexplain.cli.flags import command
from fairexplain.dashboard.server import is_local, run_server
from fairexplain.errors import FairexplainError
from fairexplain.process import is_public

app = typer.Typer()

_LAST_PORT = 65535


@command(app)
def serve(
    port: Annotated[int | None, Option("8501, or the next free one.")] = None,
    host: Annotated[str, Option("The address to listen on.")] = "localhost",
    allow_host: Annotated[
        list[str] | None, Option("A further name that it answers to, such as a proxy's. Repeat for more.")
    ] = None,
    public: Annotated[bool, Option("Turn off training, deleting and reading this machine's paths.")] = False,
    trust_network: Annotated[
        bool, Option("Without --public, let all who can reach it train, delete, read your files and run code.")
    ] = False,
) -> None:
    """Open the dashboard."""
    if port is not None and not 1 <= port <= _LAST_PORT:
        raise FairexplainError(f"A port is a number from 1 to {_LAST_PORT}, and not {port}.")
    is_shared = not all(map(is_local, [host, *(allow_host or ())]))
    if public or is_public():
        refuse_unused("a public server trusts nobody", trust_network=trust_network or None)
        os.environ["FAIREXPLAIN_PUBLIC"] = "1"
    elif not is_shared:
        refuse_unused("only this machine can reach the server", trust_network=trust_network or None)
    elif not trust_network:
        raise FairexplainError(
            "The server has no login, so all who could reach it could train, delete, read your files and run code. "
            "Give --public to turn those off, or --trust-network to allow them."
        )
    run_server(host, port, allow_host or ())
