"""A user's own estimator, saved by MLflow's scikit-learn flavour."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from trialbook.errors import InputError, Notice, one_line
from trialbook.versions import requirements


@dataclass
class EstimatorSaver:
    """It is called as `save_model` wants, and then holds what the model needs and trusts."""

    libraries: list[str] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)

    def __call__(self, estimator: Any, folder: Path) -> None:
        import mlflow.sklearn

        types = _types_to_trust(estimator)
        packages = _packages_of(estimator, types or [])
        local = packages - _distributions().keys()
        # skops keeps a class by its name, so it must be importable wherever the model goes.
        form = "cloudpickle" if types is None or local else "skops"
        installed = {name for package in packages - local for name in _distributions()[package]}
        libraries = sorted({form, *installed})
        self.libraries += libraries
        try:
            with _pickled_by_value(local):
                mlflow.sklearn.save_model(
                    estimator,
                    folder,
                    pip_requirements=requirements(libraries),
                    serialization_format=form,
                    skops_trusted_types=types if form == "skops" else None,
                )
        except Exception as error:
            raise InputError(
                f"{type(estimator).__name__} cannot be saved ({one_line(error)[:200]}). Keep open "
                "files, locks and the like out of its attributes."
            ) from None
        notice = _trust_notice(form, types or [])
        if notice not in self.warnings:
            self.warnings.append(notice)


def _packages_of(estimator: Any, types: list[str]) -> set[str]:
    """Name the packages that define the estimator and its parts, but for Python's and ours."""
    parts = [estimator, *estimator.get_params().values()]
    names = [*types, *(getattr(part, "__module__", None) for part in parts)]
    packages = {name.partition(".")[0] for name in names if name}
    return packages - {*sys.stdlib_module_names, "trialbook"}


def _trust_notice(form: str, types: list[str]) -> Notice:
    if form == "skops":
        beyond = f", and these: {', '.join(types)}" if types else ""
        message = (
            f"The estimator is saved with skops. Loading it trusts skops's default types{beyond}."
        )
    else:
        message = (
            "The estimator is saved with cloudpickle, because it holds code that skops cannot "
            "carry. Loading it runs that code, so load it only from a store that you trust."
        )
    return Notice("model_trust", None, message)


def _types_to_trust(estimator: Any) -> list[str] | None:
    """Those beyond skops's defaults, or None if skops cannot carry the estimator there and back."""
    import skops.io

    try:
        packed = skops.io.dumps(estimator)
        types = skops.io.get_untrusted_types(data=packed)
        skops.io.loads(packed, trusted=types)
    except Exception:
        return None
    return types


@cache
def _distributions() -> dict[str, list[str]]:
    return dict(metadata.packages_distributions())


@contextmanager
def _pickled_by_value(packages: set[str]) -> Iterator[None]:
    """Code from the user's own files goes into the pickle, since no requirement can bring it."""
    import cloudpickle

    names = (packages & sys.modules.keys()) - cloudpickle.list_registry_pickle_by_value()
    for name in names:
        cloudpickle.register_pickle_by_value(sys.modules[name])
    try:
        yield
    finally:
        for name in names:
            cloudpickle.unregister_pickle_by_value(sys.modules[name])
