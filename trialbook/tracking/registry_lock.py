"""A lock on a registered model, against every process that uses the store.

The registry has no transactions. So a process sets a tag of its own on the model, and then reads
the tags. It holds the lock if no other has one; else it takes its tag back and tries again later.
Of two that try at once, the one that reads last sees the other's tag, so they cannot both hold it.

Whoever may change the model may also delete its tags, and so can clear up after a colleague's
killed process. No name is used twice, so a waiter can delete only the tag that it has watched.
"""

import random
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from mlflow import MlflowClient

from trialbook.runtime.background import finishing_if_orphaned

_PREFIX = "trialbook.lock."
# A lock is held for a few calls to the store. One that stays this long has lost its process.
_STALE_SECONDS = 30
_LONGEST_PAUSE_SECONDS = 0.3


@contextmanager
def locked(client: MlflowClient, name: str) -> Iterator[None]:
    with finishing_if_orphaned():
        while True:
            _wait_until_free(client, name)
            with _own_tag(client, name) as tag:
                if _lock_tags(client, name) == {tag}:
                    yield
                    return
            _pause()


def _wait_until_free(client: MlflowClient, name: str) -> None:
    first_seen: dict[str, float] = {}
    while tags := _lock_tags(client, name):
        for tag in tags:
            since = first_seen.setdefault(tag, time.monotonic())
            if time.monotonic() - since > _STALE_SECONDS:
                client.delete_registered_model_tag(name, tag)
        _pause()


@contextmanager
def _own_tag(client: MlflowClient, name: str) -> Iterator[str]:
    tag = f"{_PREFIX}{uuid.uuid4().hex}"
    client.set_registered_model_tag(name, tag, "Held for a moment, while trialbook makes a change.")
    try:
        yield tag
    finally:
        client.delete_registered_model_tag(name, tag)


def _lock_tags(client: MlflowClient, name: str) -> set[str]:
    return {tag for tag in client.get_registered_model(name).tags if tag.startswith(_PREFIX)}


def _pause() -> None:
    """Its length is by chance, whatever the user has seeded, so that rivals get out of step."""
    time.sleep(random.SystemRandom().uniform(0, _LONGEST_PAUSE_SECONDS))
