"""Writing a file so that a reader finds the old one or the new one, and never a part."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a draft to write. It takes the file's place if the block ends without an error."""
    final = Path(os.path.realpath(path))
    draft = final.with_name(f".trialbook-{secrets.token_hex(6)}{Path(path).suffix.lower()}")
    try:
        yield draft
        with draft.open("rb+") as written:
            os.fsync(written.fileno())
        if final.exists():
            shutil.copymode(final, draft)
        draft.replace(final)
    finally:
        with suppress(OSError):
            draft.unlink()
