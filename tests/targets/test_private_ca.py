"""An app on this machine whose certificate no public authority has signed."""

import select
import shutil
import socket
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from asking import ask
from ragguard.system import http

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")


class App(BaseHTTPRequestHandler):
    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.wfile.write(b'HTTP/1.0 200 OK\r\nContent-Length: 18\r\n\r\n{"answer": "Yes."}')


class Proxy(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.server.tunnels += 1
        with socket.create_connection(("127.0.0.1", int(self.path.rpartition(":")[2]))) as app:
            self.wfile.write(b"HTTP/1.0 200 OK\r\n\r\n")
            other_end = {app: self.connection, self.connection: app}
            while ready := select.select(list(other_end), [], [], 30)[0]:
                if not (data := ready[0].recv(65536)):
                    break
                other_end[ready[0]].sendall(data)


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    for name in ("ours", "other"):
        (folder / name).mkdir()
        request = (
            f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN={name} "
            f"-addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}/ca.pem"
        )
        for command in (request, f"rehash {name}"):
            subprocess.run(["openssl", *command.split()], cwd=folder, check=True, capture_output=True)
    return folder


@pytest.fixture
def reply_with(certificates, monkeypatch):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificates / "ours/ca.pem", certificates / "ours.key")
    for name in ("REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("no_proxy", "*")

    def reply_with(host="127.0.0.1", **variables):
        for name, path in variables.items():
            monkeypatch.setenv(name, str(certificates / path))
        return ask(certificates, ["Open?"], type="http", url=f"https://{host}:{server.server_port}", retries=0)[0]

    with HTTPServer(("127.0.0.1", 0), App) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield reply_with
        server.shutdown()


@pytest.mark.parametrize(
    "variables",
    [
        {"SSL_CERT_FILE": "ours/ca.pem"},
        {"SSL_CERT_DIR": "ours"},
        {"SSL_CERT_FILE": "other/ca.pem", "SSL_CERT_DIR": "ours"},
        {"REQUESTS_CA_BUNDLE": "ours/ca.pem", "SSL_CERT_FILE": "other/ca.pem"},
    ],
)
def test_a_named_authority_is_trusted(reply_with, variables):
    assert reply_with(**variables).answer == "Yes."


def test_a_named_authority_is_trusted_through_a_proxy(reply_with, monkeypatch):
    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        proxy.tunnels = 0
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("https_proxy", f"http://127.0.0.1:{proxy.server_port}")
        assert reply_with(SSL_CERT_FILE="ours/ca.pem").answer == "Yes."
        assert proxy.tunnels == 1


@pytest.mark.parametrize(
    "variables, remedy",
    [
        ({}, "name its PEM file in SSL_CERT_FILE or REQUESTS_CA_BUNDLE"),
        ({"SSL_CERT_FILE": "other/ca.pem"}, "certificate was not accepted"),
        ({"SSL_CERT_FILE": "ours/ca.pem", "host": "localhost"}, "certificate was not accepted"),
        ({"SSL_CERT_FILE": "absent.pem"}, "SSL_CERT_FILE names a file that does not exist"),
        ({"REQUESTS_CA_BUNDLE": "absent.pem"}, "REQUESTS_CA_BUNDLE names a file that does not exist"),
        ({"REQUESTS_CA_BUNDLE": "other/ca.pem", "SSL_CERT_FILE": "ours/ca.pem"}, "read in place of SSL_CERT_FILE"),
    ],
)
def test_any_other_certificate_is_refused_with_a_remedy(reply_with, variables, remedy):
    assert remedy in reply_with(**variables).error


@pytest.mark.parametrize("file", ["other/ca.pem", "absent.pem"])
def test_the_public_authorities_stay_trusted(reply_with, certificates, monkeypatch, file):
    monkeypatch.setattr(http, "DEFAULT_CA_BUNDLE_PATH", str(certificates / "ours/ca.pem"))
    assert reply_with(SSL_CERT_FILE=file).answer == "Yes."
