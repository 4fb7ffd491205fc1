"""Running Streamlit's server in this process, which on Windows `os.execv` would leave for another."""

from streamlit.web import cli

from fairexplain.paths import app_root


def run_server(host: str, port: int | None) -> None:
    options = ["--server.address", host, *(["--server.port", str(port)] if port else [])]
    cli.main(["run", str(app_root() / "app.py"), *options], prog_name="streamlit")
