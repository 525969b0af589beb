"""MLflow's model registry: versions, and aliases that only one process moves at a time."""

import json
import re
from contextlib import AbstractContextManager

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from trialbook.tracking.batch import LONGEST_TEXT
from trialbook.tracking.messages import (
    DESCRIPTION_TAG,
    MoveAlias,
    Register,
    ReviewVersions,
    Version,
)
from trialbook.tracking.permissions import if_permitted, needing_permission
from trialbook.tracking.registry_lock import locked

PREVIOUS = "previous"  # the alias of whichever version last lost one

_VERSIONS_TAG = "mlflow.modelVersions"  # by which MLflow's UI links a logged model to the registry
_ABOUT = "Made by trialbook. Each version's description has its verdict, and how to load it."
_REVIEW = re.compile(r"\A\*\*(Evaluation|Promotion) on .*\s*")  # a description's first paragraph
_ABSENT = "RESOURCE_DOES_NOT_EXIST"
_PRESENT = "RESOURCE_ALREADY_EXISTS"


def version_named(client: MlflowClient, uri: str) -> Version | None:
    """Give the version that a URI names by its number, by an alias or as the latest."""
    by_alias = re.fullmatch(r"models:/([^/@]+)@([^/]+)", uri)
    if by_alias:
        found = client.get_model_version_by_alias(by_alias[1], by_alias[2])
        return Version(found.name, str(found.version))
    by_number = re.fullmatch(r"models:/([^/@]+)/(\d+|latest)", uri)
    if not by_number:
        return None
    name, number = by_number.groups()
    if number != "latest":
        return Version(name, number)
    numbers = [int(found.version) for found in client.get_registered_model(name).latest_versions]
    return Version(name, str(max(numbers))) if numbers else None


def holder_of(client: MlflowClient, name: str, alias: str) -> Version | None:
    try:
        aliases = client.get_registered_model(name).aliases
    except MlflowException as error:
        if error.error_code != _ABSENT:
            raise
        return None
    return Version(name, str(aliases[alias])) if alias in aliases else None


def versions_of(client: MlflowClient, source: str, run_id: str | None) -> list[Version]:
    if not run_id or not run_id.isalnum():
        return []
    of_run = client.search_model_versions(f"run_id = '{run_id}'")
    return [Version(found.name, str(found.version)) for found in of_run if found.source == source]


def register(client: MlflowClient, message: Register) -> Version:
    name = message.name
    logged = re.fullmatch(r"models:/(m-\w+)", message.source)
    model_id = logged[1] if logged else None
    description = message.description or ""
    if model_id and not description:
        description = client.get_logged_model(model_id).tags.get(DESCRIPTION_TAG, "")
    _create(client, name)
    with _changing(name), locked(client, name):
        versions = versions_of(client, message.source, message.run_id)
        if name not in (version.name for version in versions):
            made = client.create_model_version(
                name,
                message.source,
                message.run_id,
                description=description[:LONGEST_TEXT],
                model_id=model_id,
            )
            versions.append(Version(name, str(made.version)))
    if model_id:
        links = [{"name": version.name, "version": int(version.number)} for version in versions]
        with if_permitted():  # the logged model may be a colleague's
            client.set_logged_model_tags(model_id, {_VERSIONS_TAG: json.dumps(links)})
    return next(version for version in versions if version.name == name)


def move_alias(client: MlflowClient, message: MoveAlias) -> bool:
    name, number = message.version
    with _changing(name), locked(client, name):
        holder = holder_of(client, name, message.alias)
        if holder == message.version:
            return True
        if holder != message.holder:
            return False
        if holder and message.alias != PREVIOUS:
            client.set_registered_model_alias(name, PREVIOUS, holder.number)
        client.set_registered_model_alias(name, message.alias, number)
    return True


def review_versions(client: MlflowClient, message: ReviewVersions) -> None:
    """Whoever may only read the registry can still evaluate its models."""
    with if_permitted():
        for version in message.versions:
            for key, value in message.tags.items():
                client.set_model_version_tag(*version, key, value[:LONGEST_TEXT])
            earlier = client.get_model_version(*version).description or ""
            rest = _REVIEW.sub("", earlier)
            client.update_model_version(*version, f"{message.review}\n\n{rest}"[:LONGEST_TEXT])


def _changing(name: str) -> AbstractContextManager[None]:
    return needing_permission(
        f"change the registered model {name!r}",
        "Ask its owner for the EDIT permission, or give another name",
    )


def _create(client: MlflowClient, name: str) -> None:
    """Create a registered model, unless it is there."""
    try:
        client.create_registered_model(name, description=_ABOUT)
    except MlflowException as error:
        if error.error_code != _PRESENT:
            raise
