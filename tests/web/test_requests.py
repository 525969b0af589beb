"""The page's server, without a browser."""

import io
import re
import shutil
import signal
import tempfile
from concurrent.futures import ThreadPoolExecutor

import mlflow
import openpyxl
import pandas as pd
import pytest
import requests
from openpyxl.styles import Font
from openpyxl.worksheet.table import Table

import trialbook
from benchmarks.durability.services import Server
from benchmarks.processes import TRIALBOOK
from tests.support.app import send_files, serving_app
from tests.web.conftest import MARKUP, loans
from trialbook.errors import InputError
from trialbook.web.plain_words import in_plain_words

NEW = loans(60, seed=1).drop(columns="outcome")
CASE = {"debt": "1500.5", "region": "south", "<b>years</b>": "3"}


def as_csv(rows, name="new.csv", **options):
    return {"main": (name, rows.to_csv(index=False, **options).encode())}


def test_a_download_is_what_predict_writes_in_the_files_own_dialect(url, model, tmp_path):
    NEW.to_csv(tmp_path / "neu.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    trialbook.predict(model.model_uri, tmp_path / "neu.csv", explain=2, output=tmp_path / "a.csv")
    reply = send_files(url, {"main": ("neu.csv", (tmp_path / "neu.csv").read_bytes())}, explain=2)
    assert reply["download"]["name"] == "neu with answers.csv"
    assert reply["content"] == (tmp_path / "a.csv").read_bytes()
    assert reply["content"].startswith("\ufeffloan;debt;".encode())


def test_a_workbook_comes_back_whole_with_the_answers_beside_its_rows(url, model):
    book = openpyxl.Workbook()
    book.active.title = "Notes"
    book.active["A1"] = "Keep me"
    sheet = book.create_sheet("Loans")
    for row in [["Applications in March"], [], list(NEW), *NEW.to_numpy().tolist()]:
        sheet.append(row)
    sheet.insert_rows(10)
    sheet["D3"].font = Font(bold=True)
    sheet.add_table(Table(displayName="loans", ref="A3:D64"))
    content = io.BytesIO()
    book.save(content)

    reply = send_files(url, {"main": ("march.xlsx", content.getvalue())})
    back = openpyxl.load_workbook(io.BytesIO(reply["content"]))
    assert (back["Notes"]["A1"].value, back["Loans"]["A1"].value) == ("Keep me", sheet["A1"].value)
    assert back["Loans"]["E3"].font.bold
    assert back["Loans"].tables["loans"].ref == "A3:G64"
    assert back["Loans"].tables["loans"].column_names == [cell.value for cell in back["Loans"][3]]
    assert {cell.data_type for cell in back["Loans"]["E"] if cell.value} == {"s"}  # no formula
    found = pd.read_excel(back, "Loans", header=2, engine="openpyxl").dropna(how="all")
    expected = trialbook.predict(model.model_uri, NEW)
    pd.testing.assert_frame_equal(found.reset_index(drop=True), expected, check_dtype=False)


def test_a_download_with_a_filter_and_a_repeated_header_can_be_answered_again(url):
    book = openpyxl.Workbook()
    cells = NEW.to_numpy().tolist()
    for row in [list(NEW), *cells[:20], [], list(NEW), *cells[20:]]:
        book.active.append(row)
    book.active.auto_filter.ref = "A1:D63"

    def answered(book):
        content = io.BytesIO()
        book.save(content)
        return send_files(url, {"main": ("march.xlsx", content.getvalue())})

    back = openpyxl.load_workbook(io.BytesIO(answered(book)["content"]))
    assert back.active.auto_filter.ref == "A1:G63"
    assert answered(back)["result"]["summary"] == "60 answers for march.xlsx."
    book.active["B40"] = "much"
    assert "Column 'debt', row 40: 'much'" in answered(book)["error"]


def test_a_case_is_shown_and_typed_as_the_table_wrote_its_numbers(module_store):
    rows = loans()[["debt", "outcome"]].assign(used=[f"{at % 90},5%" for at in range(300)])
    rows.to_csv("loans.csv", index=False, sep=";", decimal=",")
    model = trialbook.train("logistic", "loans.csv", target="outcome", plots=False)
    with serving_app(model.model_uri) as url:
        debt, used = requests.get(f"{url}/model").json()["fields"]
        assert re.fullmatch(r"usually \d+,\d+ to 1\d{3}", debt["hint"])
        assert re.fullmatch(r"[34]\d%", used["value"])
        reply = requests.post(f"{url}/case", {"debt": "1200,5", "used": "47%"}).json()
    chance = model.model.predict_proba(pd.DataFrame({"debt": [1200.5], "used": [0.47]}))[0, 0]
    assert reply["figures"][reply["watched"]]["text"] == f"{chance:.0%}"
    assert not reply["notes"]


def test_a_column_that_is_mostly_empty_starts_empty(module_store):
    rows = loans()[["debt", "outcome"]].assign(guarantor=["bank", "family", *[None] * 4] * 50)
    rows.loc[::5, "debt"] = None
    model = trialbook.train("logistic", rows, target="outcome", plots=False)
    with serving_app(model.model_uri) as url:
        debt, guarantor = requests.get(f"{url}/model").json()["fields"]
    assert debt["value"]
    assert guarantor["value"] == ""


def test_the_template_is_answered_as_it_is(url):
    template = requests.get(f"{url}/template/0").content
    reply = send_files(url, {"main": ("filled.xlsx", template)})
    assert reply["result"]["summary"] == "1 answer for filled.xlsx."


def test_ten_visitors_at_once_get_their_own_answers(url, model):
    tables = [loans(40 + seed, seed) for seed in range(10)]
    with ThreadPoolExecutor(10) as pool:
        replies = list(pool.map(lambda rows: send_files(url, as_csv(rows), explain=1), tables))
    for rows, reply in zip(tables, replies, strict=True):
        found = pd.read_csv(io.BytesIO(reply["content"]))
        assert found["loan"].tolist() == rows["loan"].tolist()
        expected = model.model.predict_proba(rows)[:, 1]
        assert found["probability_good"].tolist() == pytest.approx(expected)


def test_many_rows_tell_their_progress_and_no_file_is_kept(url, tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    reply = send_files(url, as_csv(loans(2500), "../../escape.csv"), explain=1)
    counts = [step["of"] for step in reply["steps"] if "of" in step]
    assert counts == [[0, 2500], [1000, 2500], [2000, 2500]]
    assert reply["download"]["name"] == "escape with answers.csv"
    assert "error" in send_files(url, {"main": ("empty.csv", b"")})
    assert not list(tmp_path.iterdir())


def test_drift_and_bad_input_are_told_without_a_flag_or_a_command(url):
    (note,) = send_files(url, as_csv(NEW.assign(**{"<b>years</b>": 29})))["result"]["notes"][:1]
    assert note.endswith("Ask the model's owner to check that it still does well.")
    western = {"main": ("alt.csv", NEW.to_csv(index=False).encode("cp1252"))}
    assert "Name its encoding with “Encoding”" in send_files(url, western)["error"]
    assert "Köln" in send_files(url, western, encoding="cp1252")["content"].decode("utf-8-sig")
    assert "lack 'debt'" in send_files(url, as_csv(NEW.drop(columns="debt")))["error"]


@pytest.mark.parametrize(
    ("message", "plain"),
    [
        (
            "It is odd. Write it so, or pass --decimal.",
            "It is odd. Write it so, or use “Decimal mark”.",
        ),
        ("It is odd. Add one, or pass --no-header if it has none.", "It is odd. Add one."),
        ("It is odd. Run `trialbook check`.", "It is odd. Ask the model's owner about this."),
        ("Row 2: '--top' is no number.", "Row 2: '--top' is no number."),
    ],
)
def test_a_message_names_the_pages_controls(message, plain):
    assert in_plain_words(message) == plain


def test_a_visitor_cannot_name_a_file_of_the_server(url, tmp_path):
    reply = send_files(url, as_csv(NEW), output=str(tmp_path / "a.csv"), rank_by="nonsense")
    assert reply["result"]["summary"] == "60 answers for new.csv."
    assert not list(tmp_path.iterdir())


def test_one_case_has_predicts_answer_and_says_what_is_unusual(url, model):
    reply = requests.post(f"{url}/case", CASE).json()
    (row,) = trialbook.predict(model.model_uri, pd.DataFrame([CASE]), explain=1).to_dict("records")
    assert reply["figures"][reply["watched"]]["text"] == f"{row['probability_=bad']:.0%}"
    assert reply["reasons"][0]["words"] == row["reason_1"] == "debt = 1500.5"
    assert reply["reasons"][0]["effect"] == pytest.approx(row["effect_1"])
    assert not reply["notes"]
    odd = requests.post(f"{url}/case", {"debt": "9000", "region": "moon", "<b>years</b>": ""})
    assert len(odd.json()["notes"]) == 3
    refused = requests.post(f"{url}/case", CASE | {"debt": "much"})
    assert refused.status_code == 422
    assert "'much' is not a number" in refused.json()["error"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:80"}, 200),
        ({"Host": "rebound.example"}, 400),
        ({"Host": "127.0.0.1.example"}, 400),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_the_host_and_the_origin_are_checked(url, headers, status):
    assert requests.post(f"{url}/case", CASE, headers=headers).status_code == status


def test_an_upload_must_state_a_length_within_the_limit(url):
    assert requests.post(f"{url}/files", b"x" * 2_000_001).status_code == 413
    assert requests.post(f"{url}/files", iter([b"x"])).status_code == 411


def test_another_address_needs_a_password_which_every_request_must_have(model, monkeypatch):
    with pytest.raises(InputError, match=r"needs a password.*TRIALBOOK_PASSWORD"):
        trialbook.app(model.model_uri, host="0.0.0.0")
    monkeypatch.setenv("TRIALBOOK_PASSWORD", "correct: horse")
    with serving_app(model.model_uri) as url:
        for path in ("/", "/model", "/report", "/template/0"):
            assert requests.get(url + path).status_code == 401
        assert requests.get(url, auth=("me", "correct")).status_code == 401
        assert requests.get(url, auth=("me", "correct: horse")).status_code == 200


def test_it_follows_an_alias_and_stops_with_it(model, module_store):
    trialbook.train("scorecard", loans(), register="moving@live", plots=False)
    with serving_app("models:/moving@live") as url:
        first = requests.post(f"{url}/case", CASE).json()
        trialbook.promote(model.model_uri, "moving@live", force=True)
        second = requests.post(f"{url}/case", CASE).json()
        assert (first["model"], second["model"]) == ("version 1 of moving", "version 2 of moving")
        assert first["reasons"] != second["reasons"]
        assert send_files(url, as_csv(NEW))["result"]["model"] == "version 2 of moving"
        module_store.delete_registered_model_alias("moving", "live")
        assert "withdrawn" in requests.post(f"{url}/case", CASE).json()["error"]


def test_the_command_serves_a_copy_that_has_no_store_until_it_is_stopped(model, tmp_path):
    shutil.copytree(mlflow.artifacts.download_artifacts(model.model_uri), tmp_path / "copy")
    words = (*TRIALBOOK, "app", "copy", "--port", "{port}")
    with Server("http", tmp_path, *words, env={"MLFLOW_TRACKING_URI": ""}) as server:
        server.wait_until_up()
        facts = requests.get(f"{server.url}/model").json()
        with pytest.raises(InputError, match="Give another --port"):
            trialbook.app(model.model_uri, port=server.url.rpartition(":")[2])
        server.send(signal.SIGINT)
        assert server.wait() == 130
        assert server.url in server.output
        assert "Traceback" not in server.output
    assert f"gets {model.metrics['test_accuracy']:.0%} right" in facts["about"][0][1]
    assert MARKUP in facts["fields"][1]["levels"]
    assert not facts["has_report"]
