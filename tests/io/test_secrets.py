"""A URL is parted at the right places, and its secrets reach no message."""

import string

import mlflow
import pytest
from hypothesis import given
from hypothesis import strategies as st

import trialbook
from benchmarks.durability.services import free_port
from trialbook.cli import launched
from trialbook.cli.main import run
from trialbook.errors import InputError
from trialbook.io.urls import parse_url, public_url
from trialbook.logins import without_secrets
from trialbook.tracking.location import run_link

PASSWORDS = ["7/Qx3aB9kLm2=", "5432?Qx3", "a@Qx3/b", "Qx3 #?:&", "[Qx3]=1", "Qx3@b?word=1", "ü'Qx3"]
QUERIES = ["", "?user=me@firm", "?sslrootcert=/home/me@firm/root.crt", "?name=a@other:1/db&x=@"]


def check_parted(password, query):
    url = f"postgresql://me:{password}@db.example:5432/shop{query}"
    parsed = parse_url(url)
    assert (parsed.username, parsed.password) == ("me", password)
    assert (parsed.host, parsed.port, parsed.database) == ("db.example", 5432, "shop")
    assert without_secrets(url) == f"postgresql://me:***@db.example:5432/shop{query}"
    assert without_secrets(f"data={url}") == f"data={without_secrets(url)}"
    assert parse_url(public_url(url)) == parse_url(f"postgresql://me@db.example:5432/shop{query}")


@pytest.mark.parametrize("password", PASSWORDS)
def test_a_password_may_hold_anything_and_a_query_an_at_sign(password):
    for query in QUERIES:
        check_parted(password, query)


@given(st.text("7aZ " + string.punctuation.replace("%", ""), min_size=1), st.sampled_from(QUERIES))
def test_so_may_a_generated_password(password, query):
    check_parted(password, query)


@pytest.mark.parametrize("address", ["db", "db:5432", "db/shop", "me@db", "me@firm:pw@db:1/shop"])
def test_an_at_sign_in_the_query_leaves_the_host(address):
    parsed = parse_url(f"postgresql://{address}?application_name=ana@firm.example")
    assert (parsed.host, parsed.query) == ("db", {"application_name": "ana@firm.example"})


@pytest.mark.parametrize(
    "parameter",
    [
        "password=Qx3@a/b",
        "api_key=a&Qx3",
        "private_key=-----BEGIN KEY-----\nQx3==",
        "apiKey=Qx3",
        "access_token=Qx3",
        "sslpassword=Qx3",
        "X-Amz-Signature=Qx3",
        "odbc_connect=UID=me;PWD=Qx3",
    ],
)
def test_a_secret_parameter_is_hidden_and_not_stored(parameter):
    url = f"other://me@db/shop?{parameter}&sslkey=me.key"
    name = parameter.partition("=")[0]
    assert without_secrets(url) == f"other://me@db/shop?{name}=***&sslkey=me.key"
    assert public_url(url) == "other://me@db/shop?sslkey=me.key"


@pytest.mark.parametrize(
    "text",
    [
        "at 'postgresql://me:7/Qx3=@db/shop' and http://me:Qx3@db:5000, it fails",
        "There is no file /data/postgresql:/me:Qx3@db/shop.",
        "Max retries exceeded with url: /api/runs?api_key=Qx3 (refused)",
        "https://Qx3@git.example/team/project",
        "postgresql://me:a Qx3@db/my shop",
        "host=db password='a Qx3' user=me",
    ],
)
def test_a_message_holds_no_secret(text):
    assert "Qx3" not in str(InputError(text))


@pytest.mark.parametrize(
    "text",
    [
        "http://127.0.0.1:5000 has no models:/churn@live to give.",
        "sqlite:////home/me@firm/a:b@c.db",
        "Write it as postgresql://user@host:5432/name.",
        "Pass --kind api_key=category or --monotone passengers=up.",
    ],
)
def test_what_is_no_secret_is_left(text):
    assert without_secrets(text) == text


@pytest.mark.parametrize(
    "url",
    [
        "postgresql://me:Qx3/shop",
        "postgresql://me:Qx3@127.0.0.1:port/shop?user=me@127.0.0.1",
        "postgres:/me:Qx3@127.0.0.1/shop",
    ],
)
def test_a_mistyped_url_is_not_repeated(url):
    with pytest.raises(InputError, match="postgresql://user@host") as refusal:
        trialbook.load_table(url)
    assert "Qx3" not in str(refusal.value)


def test_nor_is_a_url_too_many():
    with pytest.raises(InputError, match=r"me:\*\*\*@.* too many"):
        run(["check", "iris", "postgresql://me:a Qx3@127.0.0.1/shop"])


def test_a_tracking_server_is_sought_at_its_own_host(monkeypatch, tmp_path, request):
    address = f"127.0.0.1:{free_port()}"
    monkeypatch.chdir(tmp_path)
    user = "127.0.0.1"  # so that a wrong reading too would find a closed port
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://{user}:{free_port()}/Qx3=[@{address}")
    request.addfinalizer(lambda: mlflow.set_tracking_uri(None))
    assert run_link("1", "a").startswith(f"http://{address}/#")
    with pytest.raises(InputError, match=f"port={address.partition(':')[2]}") as refusal:
        trialbook.runs()
    assert "Qx3" not in str(refusal.value)


def test_mlflow_run_is_told_of_each_secret_that_it_has_logged(capsys):
    url = "postgresql://me@127.0.0.1/shop"
    launched.return_to_caller({"table": url, "storage": f"{url}?password=Qx3"})
    (warning,) = capsys.readouterr().err.splitlines()
    assert "-P storage" in warning
