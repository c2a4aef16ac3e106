"""A viser server that only this computer's own pages can reach."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from functools import partial
from unittest.mock import patch

import viser
import websockets.asyncio.server

HOST = "127.0.0.1"
OWN_PAGES = re.compile(r"http://(127\.0\.0\.1|localhost)(:\d+)?")  # Any port, for the sake of SSH's tunnels.


class Server(viser.ViserServer):
    def request_share_url(self, verbose: bool = True) -> None:
        """viser would open a public tunnel for any client that asks."""

    @property
    def url(self) -> str:
        return f"http://{HOST}:{self.get_port()}"


@contextmanager
def serving(port: int) -> Iterator[Server]:
    """On this port, or the next that is free."""
    # A browser lets any site open a socket to loopback, and viser has no setting for their origins.
    serve = partial(websockets.asyncio.server.serve, origins=[OWN_PAGES])
    with redirect_stdout(io.StringIO()), patch.object(websockets.asyncio.server, "serve", serve):
        server = Server(HOST, port, verbose=False)
    try:
        server.gui.configure_theme(show_logo=False, show_share_button=False)
        yield server
    finally:
        with redirect_stdout(io.StringIO()):
            server.stop()
