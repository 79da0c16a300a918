"""A policy on the other side of a WebSocket."""

import socket
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from http import HTTPStatus
from typing import Any

import numpy as np
from websockets.exceptions import InvalidStatus, InvalidURI, WebSocketException
from websockets.protocol import State
from websockets.sync.client import ClientConnection, connect
from websockets.uri import parse_uri

from logic_vla.errors import InputError
from logic_vla.runtime.card import PolicyCard
from logic_vla.runtime.proposal import Observation, Proposal
from logic_vla.serving.request import MAX_REQUEST_BYTES, write_request
from logic_vla.serving.stock import StockPolicy
from logic_vla.serving.wire import API_KEY_VARIABLE, authorization, pack, unpack


class ServerError(ConnectionError):
    """The server is away, too slow, or not the one expected. The next call connects afresh."""


class BadReply(ServerError):
    """It answered a request, but not with waypoints of the shape asked for."""


class _OwnServer:
    """The three steps in which a stock openpi server differs."""

    request = staticmethod(write_request)

    def card(self, metadata: dict[str, Any]) -> PolicyCard:
        if "card" not in metadata:
            raise ValueError("no card. A stock openpi server needs an `openpi` section in the robot's config")
        return PolicyCard.model_validate(metadata["card"])

    def proposal(self, reply: dict[str, Any], observation: Observation, shape: tuple[int, ...]) -> Proposal:
        poses = [np.asarray(reply[key], np.float64) for key in ("candidates", "lookahead")]
        if any(array.shape != shape for array in poses):
            raise ValueError(f"waypoints of shape {poses[0].shape} and {poses[1].shape}, not {shape}")
        return Proposal(*poses)


class RemotePolicy:
    """Connects at first use, and again after any failure. It stays with the card that it first saw."""

    def __init__(
        self, url: str, *, api_key: str | None = None, timeout_s: float = 5.0, stock: StockPolicy | None = None
    ) -> None:
        try:
            parse_uri(url)
        except (InvalidURI, ValueError) as error:
            raise InputError(f"The server's address must look like ws://HOST:8000, not {url!r}.") from error
        self._url, self._dialect = url, stock or _OwnServer()
        self._headers = {"Authorization": authorization(api_key)} if api_key else {}
        self._timeout_s = timeout_s
        self._session: tuple[ClientConnection, PolicyCard] | None = None
        self._cleanup = ExitStack()

    @property
    def card(self) -> PolicyCard:
        """Raises ServerError unless the server is there now."""
        with self._connected() as (_, card):
            return card

    def propose(self, observation: Observation, candidates: int = 1) -> Proposal:
        """Raises InputError with the server's words if it answers with an error frame."""
        with self._connected() as (connection, card):
            with _deadline(connection, self._timeout_s):
                connection.send(pack(self._dialect.request(observation, candidates)))
                frame = connection.recv()
            if not isinstance(frame, str):
                return self._dialect.proposal(unpack(frame), observation, (candidates, card.chunk_length, 4))
        self.close()
        raise InputError(frame)

    def close(self) -> None:
        self._cleanup.close()

    @contextmanager
    def _connected(self) -> Iterator[tuple[ClientConnection, PolicyCard]]:
        """Any failure drops the connection, so that a late reply is never taken for the next request's."""
        misread = ServerError
        try:
            if self._session is None or self._session[0].state is not State.OPEN:
                self._session = self._open()
            misread = BadReply
            yield self._session
        except (OSError, WebSocketException, ValueError, TypeError, KeyError) as error:
            self.close()
            kind = ServerError if isinstance(error, OSError | WebSocketException) else misread
            raise kind(f"The policy server at {self._url} {self._explain(error)}") from error

    def _open(self) -> tuple[ClientConnection, PolicyCard]:
        self.close()
        connection = self._cleanup.enter_context(
            connect(
                self._url,
                additional_headers=self._headers,
                compression=None,
                proxy=None,
                max_size=MAX_REQUEST_BYTES,
                open_timeout=self._timeout_s,
                close_timeout=0.1,
                # A ping that goes unanswered closes the connection, so an idle client also learns of a hung server.
                ping_interval=self._timeout_s,
                ping_timeout=self._timeout_s,
            )
        )
        card = self._dialect.card(unpack(connection.recv(self._timeout_s)))
        if self._session and self._session[1] != card:
            raise _OtherPolicy
        return connection, card

    def _explain(self, error: Exception) -> str:
        if isinstance(error, _OtherPolicy):
            return "now serves another policy. Restart to use that one."
        if isinstance(error, TimeoutError):
            return f"did not answer within {self._timeout_s:g} s."
        if isinstance(error, InvalidStatus) and error.response.status_code == HTTPStatus.UNAUTHORIZED:
            return f"refused the key in {API_KEY_VARIABLE}."
        if isinstance(error, OSError | WebSocketException):
            return f"cannot be reached: {error}."
        return f"sent something unexpected: {type(error).__name__}: {error}."


@contextmanager
def _deadline(connection: ClientConnection, timeout_s: float) -> Iterator[None]:
    """For sending too, which would wait for ever on a server that has stopped reading."""
    expired = threading.Event()

    def cut_off() -> None:
        expired.set()
        with suppress(OSError):
            connection.socket.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(timeout_s, cut_off)
    timer.start()
    try:
        yield
    except (OSError, WebSocketException) as error:
        if expired.is_set():
            raise TimeoutError from error
        raise
    finally:
        timer.cancel()


class _OtherPolicy(ValueError):
    pass
