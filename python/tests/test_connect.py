"""What connect takes, what it says, and where its requests go."""

import socketserver
import sys
import threading

import chromadb.api
import httpx
import pytest
import sottodb
from environments import run
from processes import SOTTO, gateways, serving


def fill(client, name="notes"):
    notes = client.create_collection(name, embedding_function=None)
    notes.add(ids=["a", "b"], embeddings=[[1, 0], [0, 1]], documents=["one", "two"])
    assert notes.query([[0, 2]], n_results=1)["documents"] == [["two"]]


def test_defaults_are_the_commands(home, capsys):
    with sottodb.connect() as client:
        assert isinstance(client, chromadb.api.ClientAPI)
        key = home / "config/sotto/key.txt"
        assert capsys.readouterr().err.startswith(f"Made a key in {key}. Back it up")
        fill(client)
        client.set_tenant("default_tenant")
    assert run(SOTTO, "count", "notes") == "2\n"


@pytest.mark.parametrize("store", ["-a store é", "~/store"])
def test_arguments_prevail_over_variables(home, monkeypatch, store):
    run(SOTTO, "keygen", "--key=key")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("SOTTO_STORE", "elsewhere")
    monkeypatch.setenv("SOTTO_KEY", "missing")
    with sottodb.connect(store, home / "key") as client:
        fill(client)
    monkeypatch.setenv("SOTTO_STORE", str(home / store.removeprefix("~/")))
    monkeypatch.setenv("SOTTO_KEY", "key")
    with sottodb.connect() as client:
        assert client.get_collection("notes").count() == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"key": "missing"}, "missing.*`sotto keygen` makes a new one"),
        ({"store": ""}, "--store: the value is empty"),
        ({"owners": ["nobody"]}, "fingerprint"),
    ],
)
def test_a_failed_start_has_the_gateways_message(arguments, message):
    with pytest.raises(sottodb.GatewayError, match=message):
        sottodb.connect(**arguments)


def test_passphrase(monkeypatch):
    with monkeypatch.context() as briefly:
        briefly.setenv("SOTTO_PASSPHRASE", "open sesame")
        run(SOTTO, "keygen", "--passphrase")
    with pytest.raises(sottodb.GatewayError, match="a passphrase is needed"):
        sottodb.connect()
    with sottodb.connect(passphrase="open sesame") as client:
        assert client.count_collections() == 0


def test_owners(home, monkeypatch):
    owner = run(SOTTO, "keygen", "--key=owner").split()[-1]
    reader = run(SOTTO, "keygen", "--key=reader").split()[1]
    with sottodb.connect(key="owner") as client:
        fill(client)
    run(SOTTO, "share", "notes", reader, "--key=owner")
    monkeypatch.setenv("XDG_STATE_HOME", str(home / "the reader's state"))
    with (
        sottodb.connect(key="reader") as client,
        pytest.raises(Exception, match="owner"),
    ):
        client.get_collection("notes")
    for owners in owner, [owner]:
        with sottodb.connect(key="reader", owners=owners) as client:
            assert client.get_collection("notes").count() == 2


def test_a_server_with_tls_and_tokens_off_the_command_line(home, capsys):
    request = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    )
    names = "-addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.pem"
    run("openssl", *request.split(), *names.split())
    token = "the-servers-own-access-token"
    tls = "--tls-cert=tls.pem", "--tls-key=tls.key"
    with serving("serve", "--data=served", *tls, SOTTO_TOKEN=token) as url:
        with pytest.raises(sottodb.GatewayError, match="certificate"):
            sottodb.connect(url, token=token)
        with pytest.raises(sottodb.GatewayError, match="SOTTO_TOKEN"):
            sottodb.connect(url, token="wrong", ca="tls.pem")
        client = sottodb.connect(url, token=token, ca=home / "tls.pem")
        fill(client)
        [command_line] = gateways(url).values()
        assert token not in command_line
        assert (
            client._server.get_request_headers()["X-Chroma-Token"] not in command_line
        )

    # What the gateway says later reaches the user too.
    capsys.readouterr()
    with client, pytest.raises(Exception, match="refused|reach"):
        client.list_collections()
    assert "level=" in capsys.readouterr().err


def test_each_gateway_needs_a_fresh_token(monkeypatch):
    monkeypatch.setenv("SOTTO_GATEWAY_TOKEN", "lasting")
    with sottodb.connect("a") as a, sottodb.connect("b") as b:
        url = a._server.get_api_url() + "/heartbeat"
        attempts = [
            a._server.get_request_headers(),
            b._server.get_request_headers(),
            {"X-Chroma-Token": "lasting"},
            {},
        ]
        answers = [
            httpx.get(url, headers=h, trust_env=False, verify=False) for h in attempts
        ]
    assert [answer.status_code for answer in answers] == [200, 401, 401, 401]


WATCHED = """
import sys
reached = set()
sys.addaudithook(lambda event, args: event == "socket.connect" and reached.add(args[1]))
import chromadb, httpx, sottodb
from chromadb.telemetry import opentelemetry

client = sottodb.connect()
assert sottodb.migrate("chroma", client) == {"notes": 2}
assert client.get_collection("notes").query([[0, 2]])["ids"] == [["b", "a"]]
assert not client.get_settings().anonymized_telemetry and opentelemetry.tracer is None
assert {host for host, _ in reached} == {"127.0.0.1"}, reached
print(*(port for _, port in reached))

# A plain client does obey the environment, so the mock would have heard.
try:
    httpx.get(client._server.get_api_url() + "/control", verify=False)
except (httpx.TransportError, ImportError):
    pass
"""


@pytest.mark.parametrize("scheme", ["http", "socks5"])
def test_the_environment_cannot_divert_requests(home, monkeypatch, scheme):
    heard = []

    class Mock(socketserver.StreamRequestHandler):
        def handle(self):
            heard.append(self.connection.recv(4096))

    with chromadb.PersistentClient(home / "chroma") as source:
        fill(source)
    with socketserver.TCPServer(("127.0.0.1", 0), Mock) as mock:
        threading.Thread(target=mock.serve_forever, args=[0.01]).start()
        port = mock.server_address[1]
        for name in "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY":
            value = "" if name == "NO_PROXY" else f"{scheme}://127.0.0.1:{port}"
            monkeypatch.setenv(name, value)
            monkeypatch.setenv(name.lower(), value)
        settings = {
            "CHROMA_API_IMPL": "chromadb.api.fastapi.FastAPI",
            "CHROMA_SERVER_HOST": "127.0.0.1",
            "CHROMA_SERVER_HTTP_PORT": str(port),
            "CHROMA_OTEL_COLLECTION_ENDPOINT": f"http://127.0.0.1:{port}",
            "CHROMA_OTEL_GRANULARITY": "all",
            "ANONYMIZED_TELEMETRY": "true",
        }
        (home / ".env").write_text("".join(f"{k}={v}\n" for k, v in settings.items()))
        for name, value in settings.items():
            monkeypatch.setenv(name, value)
        try:
            ports = run(sys.executable, "-c", WATCHED).split()
        finally:
            mock.shutdown()
    assert ports and str(port) not in ports
    if scheme == "http":
        assert [b"/control" in request for request in heard] == [True]
