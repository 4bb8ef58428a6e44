"""The servers that the everyday jobs talk to, all on loopback: HTTP, HTTPS with git behind it, SMTP and PostgreSQL."""

from __future__ import annotations

import gzip
import json
import os
import socket
import ssl
import subprocess
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from socketserver import StreamRequestHandler, ThreadingTCPServer

PAGES: dict[str, object] = {
    "/rates": {"rates": {"EUR": 0.92, "GBP": 0.79}},
    "/weather": {"high": 4, "low": -3},
    "/news": [{"title": "Rain"}, {"title": "More rain"}],
    "/ping": "OK",
    "/hosts.txt": ["a.example", "b.example"],
}


class Servers:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        # What the jobs' texts name, between two @.
        self.places = {"SERVED": str(folder), "CA": str(folder / "ca.pem"), "PGFOLDER": str(folder)}
        self.connections = 0

    @contextmanager
    def running(self, with_postgresql: bool) -> Iterator[None]:
        web, secure = (ThreadingHTTPServer(("127.0.0.1", 0), self.web_handler()) for _ in range(2))
        secure.socket = self.certified().wrap_socket(secure.socket, server_side=True)
        mail = ThreadingTCPServer(("127.0.0.1", 0), self.mail_handler())
        with socket.create_server(("127.0.0.1", 0)) as unused:
            self.places["PGPORT"] = str(unused.getsockname()[1])
        self.places["HTTP"] = f"http://localhost:{web.server_port}"
        self.places["HTTPS"] = f"https://localhost:{secure.server_port}"
        self.places["SMTP"] = str(mail.server_address[1])
        with ExitStack() as stack:
            for server in (web, secure, mail):
                threading.Thread(target=server.serve_forever, daemon=True).start()
                stack.callback(server.shutdown)
            if with_postgresql:
                self.start_postgresql(stack)
            yield

    def reset(self) -> None:
        self.sh("rm -rf notes.git; git init -qb main --bare notes.git; git -C notes.git config http.receivepack true")
        (self.folder / "mail").write_text("")

    def sh(self, script: str) -> None:
        subprocess.run(["sh", "-ec", script], cwd=self.folder, check=True, capture_output=True)

    def certified(self) -> ssl.SSLContext:
        new = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes"
        self.sh(
            f"{new} -subj /CN=Bench -keyout ca.key -out ca.pem; {new} -subj /CN=localhost -CA ca.pem -CAkey ca.key"
            " -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE -keyout own.key -out own.pem"
        )
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.folder / "own.pem", self.folder / "own.key")
        return context

    def start_postgresql(self, stack: ExitStack) -> None:
        programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self.sh(
            f"echo pg-pass-word > word; {programs}/initdb -N -D pg -U me --pwfile word --auth-host scram-sha-256"
            f"; {programs}/pg_ctl -D pg -l pg.log -o '-p {self.places['PGPORT']} -k {self.folder} -F' start"
        )
        stack.callback(self.sh, f"{programs}/pg_ctl -D pg stop")

    def web_handler(self) -> type[BaseHTTPRequestHandler]:
        servers = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self) -> None:
                servers.connections += 1
                path, _, query = self.path.partition("?")
                if path.startswith("/git/"):
                    self.answer_as_git(path.removeprefix("/git"), query)
                elif path.startswith("/moved/"):
                    self.answer(302, {"Location": path.removeprefix("/moved")}, b"")
                elif path == "/rates" and self.headers["Authorization"] != "Bearer tok-8c1f22e09b7d":
                    self.answer(401, {}, b"")
                elif "gzip" in self.headers.get("Accept-Encoding", ""):
                    self.answer(200, {"Content-Encoding": "gzip"}, gzip.compress(json.dumps(PAGES[path]).encode()))
                else:
                    self.answer(200, {}, json.dumps(PAGES[path], indent=1).encode())

            def do_POST(self) -> None:
                self.do_GET()

            def answer_as_git(self, path: str, query: str) -> None:
                variables = {
                    "GIT_PROJECT_ROOT": str(servers.folder),
                    "GIT_HTTP_EXPORT_ALL": "1",
                    "PATH": os.environ["PATH"],
                    "PATH_INFO": path,
                    "QUERY_STRING": query,
                    "REQUEST_METHOD": self.command,
                    "CONTENT_TYPE": self.headers.get("Content-Type", ""),
                }
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                said = subprocess.run(["git", "http-backend"], env=variables, input=sent, capture_output=True).stdout
                head, _, body = said.partition(b"\r\n\r\n")
                self.answer(200, dict(line.split(": ", 1) for line in head.decode().splitlines()), body)

            def answer(self, status: int, headers: dict[str, str], body: bytes) -> None:
                self.send_response(status)
                for name, text in {**headers, "Content-Length": str(len(body))}.items():
                    self.send_header(name, text)
                self.end_headers()
                self.wfile.write(body)

            def log_message(self, format: str, *args: object) -> None:
                pass

        return Handler

    def mail_handler(self) -> type[StreamRequestHandler]:
        servers = self

        class Handler(StreamRequestHandler):
            def handle(self) -> None:
                servers.connections += 1
                self.wfile.write(b"220 ready\r\n")
                for line in self.rfile:
                    if line.upper().startswith(b"DATA"):
                        self.wfile.write(b"354 go on\r\n")
                        with (servers.folder / "mail").open("ab") as mail:
                            mail.writelines(iter(self.rfile.readline, b".\r\n"))
                    self.wfile.write(b"221 bye\r\n" if line.upper().startswith(b"QUIT") else b"250 fine\r\n")

        return Handler
