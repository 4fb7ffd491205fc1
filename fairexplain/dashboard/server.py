"""Running Streamlit's server in this process, which on Windows `os.execv` would leave for another."""

import socket
from collections.abc import Sequence
from contextlib import suppress
from ipaddress import ip_address

import psutil

from fairexplain.install import DASHBOARD, require
from fairexplain.paths import app_root

_LOCAL_NAMES = ("localhost", "127.0.0.1", "::1")


def is_local(host: str) -> bool:
    """Whether only this machine can reach it."""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host.lower() == "localhost"


def own_names(host: str) -> list[str]:
    """Those by which a browser may ask for a server that listens on `host`."""
    names = [*_LOCAL_NAMES, host]
    if not is_local(host):
        addresses = (each for interface in psutil.net_if_addrs().values() for each in interface)
        names += [each.address.partition("%")[0] for each in addresses if each.family != psutil.AF_LINK]
        names += [socket.gethostname(), socket.getfqdn()]
    return list(dict.fromkeys(filter(None, names)))


def run_server(host: str, port: int | None, other_names: Sequence[str] = ()) -> None:
    require("The dashboard", DASHBOARD)
    from streamlit.web import cli  # slow to import

    options = ["--server.address", host, *(["--server.port", str(port)] if port else [])]
    for name in (*own_names(host), *other_names):
        options += ["--server.allowedHosts", name]
    cli.main(["run", str(app_root() / "app.py"), *options], prog_name="streamlit")
