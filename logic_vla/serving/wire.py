"""openpi's encoding: msgpack, with NumPy arrays and scalars as maps under byte-string keys."""

from typing import Any

import msgpack
import numpy as np

from logic_vla.errors import InputError

API_KEY_VARIABLE = "LOGIC_VLA_API_KEY"


def authorization(api_key: str) -> str:
    """The value of the Authorization header, as openpi's client writes it."""
    return f"Api-Key {api_key}"


def pack(message: dict[str, Any]) -> bytes:
    return msgpack.packb(message, default=_encode)


def unpack(frame: bytes | str) -> dict[str, Any]:
    try:
        message = msgpack.unpackb(frame, object_hook=_decode)
    except (ValueError, TypeError, KeyError, OverflowError) as error:
        raise InputError(f"The frame is not binary msgpack in openpi's encoding: {error!r}") from error
    if not isinstance(message, dict):
        raise InputError(f"The frame must hold a map, not {type(message).__name__}.")
    return message


def _encode(value: object) -> dict[bytes, Any]:
    if isinstance(value, np.ndarray):
        return {b"__ndarray__": True, b"data": value.tobytes(), b"dtype": value.dtype.str, b"shape": value.shape}
    if isinstance(value, np.generic):
        return {b"__npgeneric__": True, b"data": value.item(), b"dtype": value.dtype.str}
    raise TypeError(f"Cannot send {type(value).__name__}.")


def _decode(entries: dict[Any, Any]) -> object:
    if b"__ndarray__" not in entries and b"__npgeneric__" not in entries:
        return entries
    dtype = np.dtype(entries[b"dtype"])
    if dtype.kind in "OVc":
        raise ValueError(f"dtype {dtype} is not allowed")
    if b"__ndarray__" in entries:
        return np.frombuffer(entries[b"data"], dtype).reshape(entries[b"shape"]).copy()
    return dtype.type(entries[b"data"])
