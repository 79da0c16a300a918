"""Reads the text files that people write."""

from pathlib import Path

from charset_normalizer import from_bytes

from logic_vla.errors import InputError


def read_text(path: Path, max_bytes: int) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > max_bytes:
        raise InputError(f"{path} is too large; the limit is {max_bytes:,} bytes.")
    text = from_bytes(data, threshold=1.0, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None or "\0" in str(text):
        raise InputError(f"{path} is not a text file.")
    return str(text).replace("\r\n", "\n").replace("\r", "\n")
