import mlflow
import pytest

import trialbook
from tests.support.orders import orders


@pytest.fixture(scope="session")
def comparison(working_in, tmp_path_factory):
    folder = tmp_path_factory.mktemp("comparison")
    with working_in(folder) as client:
        orders().to_csv("orders.csv", index=False)
        return trialbook.compare(
            "orders.csv", trials=1, register="orders@best", plots=False
        ), client


@pytest.fixture
def compared(comparison, tmp_path, monkeypatch):
    """A comparison of every family on `orders()`. Its store is the one in use."""
    result, client = comparison
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    monkeypatch.chdir(tmp_path)
    return result


@pytest.fixture
def client(compared):
    return mlflow.MlflowClient()


@pytest.fixture
def uris(compared):
    return {row["family"]: row["model_uri"] for row in compared.leaderboard}
