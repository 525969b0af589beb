"""Where the weights of Chronos come from: Hugging Face, or a folder."""

import hashlib
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import NamedTuple

from trialbook.errors import InputError

LIBRARY = "chronos-forecasting"
INSTALL = "Install trialbook with its extra, as `pip install '.[chronos]'` does in its folder."
_USUAL_NAME = "amazon/chronos-2"
_CONFIG = "config.json"
_WEIGHTS = "model.safetensors"


class Chronos(NamedTuple):
    """A model stores this, and not the weights themselves."""

    name: str  # on Hugging Face, or a folder's absolute path
    revision: str  # its commit there, or the checksum of the folder's weights
    device: str = "cpu"

    @classmethod
    def find(cls, given: str | None, device: str = "cpu") -> Chronos:
        """Take a folder or NAME[@REVISION], and download what is not here yet."""
        given = given or _USUAL_NAME
        folder = Path(given).expanduser()
        if folder.exists() or folder.is_absolute() or given.startswith("."):
            return cls(str(folder.resolve()), _checksum(folder.resolve()), device)
        name, _, revision = given.partition("@")
        return cls(name, _downloaded(name, revision or None).name, device)

    @property
    def folder(self) -> Path:
        """It holds the very weights that the model was made with."""
        if not is_installed():
            raise InputError(f"This model holds Chronos, whose library is missing. {INSTALL}")
        folder = Path(self.name)
        if not folder.is_absolute():
            return _downloaded(self.name, self.revision)
        if _checksum(folder) != self.revision:
            raise InputError(
                f"The weights in {folder} are not those that this model was made with. Put those "
                "back, or retrain it."
            )
        return folder


def is_installed() -> bool:
    """Other packages have a module named `chronos` too."""
    return any(metadata.distributions(name=LIBRARY))


def _downloaded(name: str, revision: str | None) -> Path:
    """Hugging Face's cache names each folder by its commit, and serves when there is no network."""
    from huggingface_hub import hf_hub_download

    try:
        folder = Path(hf_hub_download(name, _CONFIG, revision=revision)).parent
        hf_hub_download(name, _WEIGHTS, revision=folder.name)
    except Exception as error:  # its network library's errors differ by version
        raise InputError(
            f"The weights of {name} could not be fetched from Hugging Face "
            f"({type(error).__name__}). Check the name and the network, or make the forecast with "
            "--chronos FOLDER."
        ) from None
    return folder


@cache
def _checksum(folder: Path) -> str:
    for name in (_CONFIG, _WEIGHTS):
        if not (folder / name).is_file():
            raise InputError(
                f"The folder {folder} has no {name}, which Chronos needs. Get it with "
                f"`hf download {_USUAL_NAME} --local-dir FOLDER`."
            )
    with (folder / _WEIGHTS).open("rb") as weights:
        return hashlib.file_digest(weights, "sha256").hexdigest()
