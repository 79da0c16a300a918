"""logic-vla serve"""

import os
import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from logic_vla.extras import needs_extra


def serve(
    checkpoint: Annotated[Path | None, typer.Option(help="A folder, or shipped/warehouse. Default: the lab's.")] = None,
    host: Annotated[str, typer.Option(help="Off loopback, LOGIC_VLA_API_KEY must hold a key.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes a free one.")] = 8000,
    seed: Annotated[int | None, typer.Option(min=0, max=2**63, help="Seeds the sampler's noise.")] = None,
    int8: Annotated[
        bool, typer.Option("--int8", help="Quantise a full-size model: faster, a little less exact.")
    ] = False,
) -> None:
    """Serve a policy over openpi's WebSocket protocol."""
    import asyncio

    from logic_vla.data.shipped import checkpoint_folder
    from logic_vla.serving.server import serving, take_port
    from logic_vla.serving.wire import API_KEY_VARIABLE

    api_key = os.environ.get(API_KEY_VARIABLE)
    with take_port(host, port, api_key) as listener:
        with needs_extra("policy"):
            from logic_vla.policy.inference import load_policy

        folder = checkpoint_folder(checkpoint, "lab")
        policy = load_policy(folder, seed=seed, int8=int8, tune_threads=True)

        async def run() -> None:
            async with serving(policy, listener, api_key):
                print(f"Serving {folder} on ws://{host}:{listener.getsockname()[1]}", flush=True)
                await asyncio.Event().wait()

        with suppress(KeyboardInterrupt):
            asyncio.run(run())
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # ros2 launch may send a second one, into torch's exit handlers
