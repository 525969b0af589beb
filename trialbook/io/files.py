"""A path → a plain file on disk: unpacked, within the limits, and in UTF-8 if it is text."""

import bz2
import gzip
import lzma
import os
import shutil
import zipfile
from collections.abc import Callable
from pathlib import Path, PurePosixPath
from typing import IO, Any, TextIO

from trialbook.errors import InputError
from trialbook.io import limits
from trialbook.io.cells import listed


def _open_zstandard(file: IO[bytes]) -> Any:
    import pyarrow as pa

    return pa.input_stream(file, compression="zstd")


_COMPRESSIONS: dict[bytes, Callable[[Any], Any]] = {
    b"\x1f\x8b": gzip.open,
    **{b"BZh%d1AY" % level: bz2.open for level in range(1, 10)},
    b"\xfd7zXZ\0": lzma.open,
    b"\x28\xb5\x2f\xfd": _open_zstandard,
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
ZIP = b"PK\x03\x04"


def check_path(path: Path) -> None:
    if path.is_dir():
        raise InputError(f"{path} is a folder. Give the path of one table in it.")
    if not path.exists():
        raise InputError(f"There is no file {path} (looked from {Path.cwd()}). Check the path.")


def first_bytes(path: Path, count: int = 4096) -> bytes:
    with path.open("rb") as file:
        return file.read(count)


def open_text(path: Path) -> TextIO:
    return path.open(encoding="utf-8-sig", newline="")


def unpacked(path: Path, scratch: Path) -> Path:
    """Give the file itself if it is plain, or else its content in the scratch folder."""
    name = path.name
    if not path.is_file():  # a pipe can be read only once
        with path.open("rb") as pipe:
            path = _copy(pipe, scratch / "piped", name)
    size = path.stat().st_size
    if not first_bytes(path).startswith(b"PAR1"):  # whose reader knows what it would take
        limits.check_bytes(name, size)
    start = first_bytes(path, 8)
    for magic, decompress in _COMPRESSIONS.items():
        if start.startswith(magic):
            with path.open("rb") as file, decompress(file) as stream:
                return _copy(stream, scratch / "unpacked", name, file, size)
    if start.startswith(ZIP):
        with zipfile.ZipFile(path) as archive:
            if not _WORKBOOK_PARTS.intersection(archive.namelist()):
                member = _only_member(archive, name)
                limits.check_bytes(name, member.file_size)
                limits.check_expansion(name, size, member.file_size)
                with archive.open(member) as stream:
                    return _copy(stream, scratch / "unpacked", name)
    return path


def _only_member(archive: zipfile.ZipFile, name: str) -> zipfile.ZipInfo:
    members = [
        member
        for member in archive.infolist()
        if not member.is_dir() and not PurePosixPath(member.filename).name.startswith(".")
    ]
    if len(members) != 1:
        raise InputError(
            f"{name} holds {len(members)} files ({listed(m.filename for m in members)}). "
            "Unpack it, and give the one that is the table."
        )
    if members[0].flag_bits & 1:
        raise InputError(f"{name} has a password. Unpack it, and give the table in it.")
    return members[0]


def _copy(
    stream: IO[bytes], destination: Path, name: str, packed: IO[bytes] | None = None, size: int = 0
) -> Path:
    """Copy within the limits. `packed`, of `size` bytes, is the file that is being expanded."""
    with destination.open("wb") as out:
        while block := stream.read(limits.MIB):
            out.write(block)
            limits.check_bytes(name, out.tell())
            if packed and out.tell() > limits.ANY_EXPANSION_BYTES:
                limits.check_expansion(name, packed.tell(), out.tell())
                # Stop now if, even at half its rate so far, it will pass the limit.
                limits.check_bytes(name, out.tell() * size // packed.tell() // 2)
    return destination


def recoded(path: Path, encoding: str, scratch: Path) -> Path:
    """Make a UTF-8 copy of a text file in the encoding that the user has named."""
    copy = scratch / "recoded"
    try:
        with (
            open(path, encoding=encoding, newline="") as source,
            open(copy, "w", encoding="utf-8", newline="") as out,
        ):
            shutil.copyfileobj(source, out)
    except LookupError:
        raise InputError(
            f"--encoding {encoding!r} is not a text encoding. Try cp1252, latin-1 or utf-16."
        ) from None
    return copy


def absolute(source: str | os.PathLike[str]) -> Path:
    return Path(os.path.abspath(os.path.expanduser(source)))
