"""Writes that a kill, a power cut or a second process cannot leave half done."""

import fcntl
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from logic_vla.errors import InputError


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a place to write a file or a new folder, which takes the name `path` only if the block completes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.partial")
    shutil.rmtree(draft, ignore_errors=True)
    yield draft
    draft.replace(path)


def flush(*paths: Path) -> None:
    """To the disk, since a robot's computer may be switched off with the robot."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


@contextmanager
def only_writer(folder: Path, lock: Path) -> Iterator[None]:
    """The lock ends with the process, however that ends."""
    with lock.open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"Another process is writing to {folder}.") from None
        yield
