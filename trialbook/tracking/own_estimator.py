"""A user's own estimator, saved by MLflow's scikit-learn flavour."""

import sys
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

from trialbook.problems import InputError, Notice, one_line


@dataclass
class EstimatorSaver:
    """Called as `save_model` wants; afterwards it holds what the model needs and trusts."""

    requirements: list[str] = field(default_factory=list)
    warnings: list[Notice] = field(default_factory=list)

    def __call__(self, estimator: Any, folder: Path) -> None:
        import mlflow.sklearn
        import skops.io

        owners = metadata.packages_distributions()
        try:
            types = skops.io.get_untrusted_types(data=skops.io.dumps(estimator))
            packages = {name.partition(".")[0] for name in types}
            # skops keeps a class by its name, so it must be importable wherever the model goes.
            by_name = packages <= {*owners, *sys.stdlib_module_names, "trialbook"}
            if by_name:
                skops.io.loads(skops.io.dumps(estimator), trusted=types)
        except Exception:  # whatever skops cannot carry there and back
            packages, by_name = {type(estimator).__module__.partition(".")[0]}, False
        needed = {owner for package in packages for owner in owners.get(package, [])}
        needed = (needed | {"skops" if by_name else "cloudpickle"}) - {"trialbook"}
        self.requirements = [f"{name}=={metadata.version(name)}" for name in sorted(needed)]
        how: dict[str, Any] = {"serialization_format": "cloudpickle"}
        if by_name:
            how = {"serialization_format": "skops", "skops_trusted_types": types}
        try:
            mlflow.sklearn.save_model(estimator, folder, pip_requirements=self.requirements, **how)
        except Exception as error:
            raise InputError(
                f"{type(estimator).__name__} cannot be saved ({one_line(error)[:200]}). Keep open "
                "files, locks and the like out of its attributes."
            ) from None
        beyond = f", and these: {', '.join(types)}" if by_name and types else ""
        message = (
            f"The estimator is saved with skops. Loading it trusts skops's default types{beyond}."
            if by_name
            else "The estimator is saved with cloudpickle, because it holds code that skops cannot "
            "carry. Loading it runs that code, so load it only from a store that you trust."
        )
        self.warnings = [Notice("model_trust", None, message)]
