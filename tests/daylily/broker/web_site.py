"""A site on loopback, over HTTP and HTTPS, and a proxy that takes every name for that site.

It prints its three ports, adds a line to `requests` in its folder for each request, and ends with its input.
"""

import contextlib
import gzip
import http.server
import json
import os
import socket
import ssl
import subprocess
import sys
import threading
from pathlib import Path

TOKEN = "i55uedT0KENx9Qz7Lm2Vb8Rt"
COOKIE = "c00kieT0KENw4Hs6Np1Xd3Yf"
LARGE = 40 << 20
half_arrived = threading.Event()


class Site(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def note(self):
        with Path("requests").open("a") as log:
            log.write(f"{self.command} {self.path}\n")

    def body(self):
        if self.headers["transfer-encoding"] != "chunked":
            return self.rfile.read(int(self.headers["content-length"] or 0))
        body = b""
        while True:
            size = int(self.rfile.readline(), 16)
            body += self.rfile.read(size + 2)[:size]
            if not size:
                return body

    def send(self, status, body, headers=()):
        self.send_response(status)
        for name, value in [*headers, ("Content-Length", len(body))]:
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.note()
        body = self.body()
        path, _, query = self.path.removeprefix("http://" + self.headers["host"]).partition("?")
        if path.startswith("/repo.git/"):
            self.git(path, query, body)
        elif path == "/old":
            self.send(302, b"", [("Location", "/data")])
        elif path == "/data" and "gzip" in (self.headers["accept-encoding"] or ""):
            self.send(200, gzip.compress(b"rain\n"), [("Content-Encoding", "gzip")])
        elif path == "/data":
            self.send(200, b"rain\n")
        elif path == "/login":
            self.send(200, json.dumps({"access_token": TOKEN}).encode(), [("Set-Cookie", f"id={COOKIE}; Path=/")])
        elif path == "/private":
            is_known = self.headers["authorization"] == f"Bearer {TOKEN}" and self.headers["cookie"] == f"id={COOKIE}"
            self.send(200 if is_known else 401, b"balance 42\n")
        elif path == "/large":
            self.send_response(200)
            self.send_header("Content-Length", str(LARGE))
            self.end_headers()
            self.wfile.write(bytes(LARGE // 2))
            half_arrived.wait()
            self.wfile.write(bytes(LARGE // 2))
        elif path == "/go-on":
            half_arrived.set()
            self.send(200, b"")
        else:
            self.send(200, f"{self.path}\n{self.headers['x-api-key']}\n".encode() + body + b"\n")

    def do_POST(self):
        self.do_GET()

    def git(self, path, query, body):
        variables = {
            "PATH": os.environ["PATH"],
            "GIT_PROJECT_ROOT": str(Path.cwd()),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "ada",
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "REQUEST_METHOD": self.command,
            "CONTENT_TYPE": self.headers["content-type"] or "",
            "HTTP_CONTENT_ENCODING": self.headers["content-encoding"] or "",
            "GIT_PROTOCOL": self.headers["git-protocol"] or "",
        }
        if not self.headers["authorization"]:
            self.send(401, b"", [("WWW-Authenticate", 'Basic realm="git"')])
            return
        output = subprocess.run(["git", "http-backend"], input=body, env=variables, capture_output=True).stdout
        head, _, answer = output.partition(b"\r\n\r\n")
        self.send(200, answer, [line.split(": ", 1) for line in head.decode().split("\r\n")])

    def do_CONNECT(self):
        self.note()
        self.send_response(200)
        self.end_headers()
        site = socket.create_connection(secure.server_address)
        threading.Thread(target=copy, args=(site, self.connection), daemon=True).start()
        copy(self.connection, site)
        self.close_connection = True


def copy(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(1 << 16):
            sink.sendall(data)


class Server(http.server.ThreadingHTTPServer):
    def handle_error(self, *_):
        pass


def certify(name, *more):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
    request = ["openssl", "req", "-x509", "-subj", f"/CN={name}", "-out", f"{name}.pem"]
    subprocess.run([*request, *key, *more], check=True, capture_output=True)


certify("root")
names = "subjectAltName=DNS:localhost,DNS:*.example.test,IP:127.0.0.1"
certify("site", "-CA", "root.pem", "-CAkey", "root.key", "-addext", names, "-addext", "basicConstraints=CA:FALSE")
context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
context.load_cert_chain("site.pem", "site.key")
plain, secure, proxy = servers = [Server(("127.0.0.1", 0), Site) for _ in range(3)]
secure.socket = context.wrap_socket(secure.socket, server_side=True, do_handshake_on_connect=False)
for server in servers:
    threading.Thread(target=server.serve_forever, daemon=True).start()
print(*(server.server_port for server in servers), flush=True)
sys.stdin.read()
