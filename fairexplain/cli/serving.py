"""`serve`."""

import os
from typing import Annotated

import typer

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="8501, or the next free one.")] = None,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "localhost",
    public: Annotated[
        bool, typer.Option("--public", help="Turn off training, deleting and reading this machine's paths.")
    ] = False,
) -> None:
    """Open the dashboard."""
    if public:
        os.environ["FAIREXPLAIN_PUBLIC"] = "1"
    from fairexplain.dashboard.server import run_server  # Streamlit is slow to import

    run_server(host, port)
