"""Serves a policy over openpi's WebSocket protocol."""

import hmac
import ipaddress
import logging
import socket
import time
from asyncio import get_running_loop
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import partial
from http import HTTPStatus
from typing import Any

import numpy as np
from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.frames import CloseCode
from websockets.http11 import Request, Response

from logic_vla.data.poses import POSE_SIGNALS
from logic_vla.errors import InputError
from logic_vla.runtime.proposal import Observation, Policy
from logic_vla.runtime.selection import Selection
from logic_vla.serving.request import MAX_REQUEST_BYTES, read_request
from logic_vla.serving.wire import API_KEY_VARIABLE, authorization, pack, unpack

_log = logging.getLogger(__name__)


def take_port(host: str, port: int, api_key: str | None) -> socket.socket:
    """Call it before loading a model, so that a busy port is known at once. Clients are refused until `serving`."""
    try:
        family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        if not api_key and not ipaddress.ip_address(address[0]).is_loopback:
            raise InputError(
                f"Other machines can reach {host}, so the server needs a key. "
                f"Set {API_KEY_VARIABLE} to the same secret here and on the robot."
            )
        with socket.socket(family) as listener:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            listener.bind(address)
            return listener.dup()
    except OSError as error:
        raise InputError(f"Cannot listen on {host} port {port}: {error.strerror}.") from error


@asynccontextmanager
async def serving(policy: Policy, listener: socket.socket, api_key: str | None) -> AsyncIterator[None]:
    """Warms the policy up, then answers on `listener` while the block runs."""
    # One thread: requests take turns on the model, and the event loop stays free for health checks and pings.
    with ThreadPoolExecutor(max_workers=1) as worker:
        await get_running_loop().run_in_executor(worker, _warm_up, policy)
        async with serve(
            partial(_converse, policy, worker),
            sock=listener,
            process_request=partial(_screen, api_key),
            compression=None,
            max_size=MAX_REQUEST_BYTES,
            max_queue=1,
        ):
            yield


def _warm_up(policy: Policy) -> None:
    card = policy.card
    image = np.zeros((card.image_size, card.image_size, 3), np.uint8)
    spec = None
    if card.formulas and (signals := [name for name in card.formulas.thresholds if name in POSE_SIGNALS]):
        spec = f"{signals[0]} {'>' if '>' in card.formulas.operators else '<'} 0"
    policy.propose(Observation(image, np.zeros(4), 0.0, card.instructions[0], spec), Selection().candidates)


def _screen(api_key: str | None, connection: ServerConnection, request: Request) -> Response | None:
    if request.path == "/healthz":
        return connection.respond(HTTPStatus.OK, "OK\n")
    given = ",".join(request.headers.get_all("Authorization"))
    if api_key and not hmac.compare_digest(given.encode(errors="replace"), authorization(api_key).encode()):
        return connection.respond(HTTPStatus.UNAUTHORIZED, "The API key is missing or wrong.\n")
    return None


async def _converse(policy: Policy, worker: ThreadPoolExecutor, connection: ServerConnection) -> None:
    with suppress(ConnectionClosed):
        await connection.send(pack({"card": policy.card.model_dump(mode="json")}))
        timing: dict[str, float] = {}
        async for frame in connection:
            received_s = time.monotonic()
            try:
                reply = await get_running_loop().run_in_executor(worker, _answer, policy, frame, timing)
            except InputError as error:
                await _refuse(connection, str(error), "bad request")
                return
            except Exception as error:  # one failed inference must not take the server from other robots
                _log.exception("The policy failed.")
                await _refuse(connection, f"The policy failed: {error!r}", "policy failed")
                return
            await connection.send(reply)
            timing = {"prev_total_ms": 1000 * (time.monotonic() - received_s)}


def _answer(policy: Policy, frame: bytes | str, timing: dict[str, float]) -> bytes:
    observation, candidates = read_request(unpack(frame))
    started_s = time.monotonic()
    proposal = policy.propose(observation, candidates)
    reply: dict[str, Any] = {
        "actions": proposal.candidates[0],
        "candidates": proposal.candidates,
        "lookahead": proposal.lookahead,
        "server_timing": {"infer_ms": 1000 * (time.monotonic() - started_s), **timing},
    }
    return pack(reply)


async def _refuse(connection: ServerConnection, message: str, reason: str) -> None:
    """openpi's way: the message as a text frame, then close code 1011."""
    await connection.send(message)
    await connection.close(CloseCode.INTERNAL_ERROR, reason)
