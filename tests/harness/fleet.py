"""Hosts that push to ClickHouse, and a relay that spoils their requests."""

import contextlib
import http.client
import http.server
import threading
import urllib.parse
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from harness.daemon import Daemon
from harness.history import History
from harness.profctl import Result, profctl


class Host(Daemon):
    """Its profd need not run: `put` gives it a history that is made up."""

    def __init__(
        self, folder: Path, clickhouse: dict[str, object], build: str = "plain", **fleet: object
    ) -> None:
        folder.mkdir()
        super().__init__(folder, build)
        self.fleet = {"host": folder.name, "max_age": "never", "clickhouse": clickhouse} | fleet
        self.configure(fleet=self.fleet)

    def put(self, history: History, first_slot: int = 0) -> Path:
        folder = self.root / f"profile-{history.target}"
        folder.mkdir(parents=True, exist_ok=True)
        return history.write(folder / f"pack-{first_slot:05}-{history.next_number - 1:05}.profile")

    def init(self, **options: Any) -> Result:
        return profctl("fleet", "init", "--config", self.config, **options)

    def push(self, **options: Any) -> Result:
        return profctl("fleet", "push", "--once", "--config", self.config, **options)


class Relay(http.server.ThreadingHTTPServer):
    """Passes requests on. For an insert of slots it calls `before`, and then `after`, which
    returns whether the answer is to be passed back."""

    def __init__(self, url: str) -> None:
        super().__init__(("127.0.0.1", 0), RelayHandler)
        self.upstream = urllib.parse.urlsplit(url).netloc
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.statements: list[str] = []  # The bodies of all requests.
        self.before: Callable[[], object] = lambda: None
        self.after: Callable[[], bool] = lambda: True
        # As a current server does once it has sent progress: an error's status is 200.
        self.has_late_errors = False


class RelayHandler(http.server.BaseHTTPRequestHandler):
    server: Relay

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.statements.append(body.decode(errors="replace"))
        has_slots = "INSERT INTO slots" in urllib.parse.unquote(self.path)
        if has_slots:
            self.server.before()
        with contextlib.closing(http.client.HTTPConnection(self.server.upstream)) as upstream:
            upstream.request("POST", self.path, body, dict(self.headers))
            answer = upstream.getresponse()
            content = answer.read()
        if not has_slots or self.server.after():
            with contextlib.suppress(ConnectionError):
                self.send_response_only(200 if self.server.has_late_errors else answer.status)
                if self.server.has_late_errors and answer.status != 200:
                    self.send_header("X-ClickHouse-Exception-Code", "158")
                self.end_headers()
                self.wfile.write(content)


@contextlib.contextmanager
def relay_to(url: str) -> Iterator[Relay]:
    with Relay(url) as relay:
        threading.Thread(target=relay.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield relay
        finally:
            relay.shutdown()
