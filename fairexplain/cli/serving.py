"""`serve`."""

import os
import sys
from typing import Annotated

import typer

from fairexplain.paths import app_root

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
    command = [sys.executable, "-P", "-m", "streamlit", "run", str(app_root() / "app.py"), "--server.address", host]
    os.execv(sys.executable, [*command, *(["--server.port", str(port)] if port else [])])
