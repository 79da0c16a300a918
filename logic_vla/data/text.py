"""Reads the text files that people write."""

from pathlib import Path

import webencodings

from logic_vla.errors import InputError


def read_text(path: Path, max_bytes: int) -> str:
    """UTF-8, or what its byte-order mark says. Other code pages lose their accents, but never a digit."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(data) > max_bytes:
        raise InputError(f"{path} is too large; the limit is {max_bytes:,} bytes.")
    text, _ = webencodings.decode(data, "utf-8")
    if "\0" in text:
        raise InputError(f"{path} is not a text file.")
    return text.replace("\r\n", "\n").replace("\r", "\n")
