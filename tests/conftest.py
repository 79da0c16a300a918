import json
import re
import shutil
import threading
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from websockets.exceptions import ConnectionClosed

from logic_vla.cli.main import main


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def logic_vla(capsys):
    """Runs the command in this process."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Ran(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture(scope="session")
def guide():
    """The commands of a page under docs/guides, after the replacements that make them small."""

    def commands(name, smaller):
        page = (Path(__file__).parents[1] / "docs" / "guides" / f"{name}.md").read_text()
        script = "".join(re.findall(r"^```\n(.*?)^```$", page, re.DOTALL | re.MULTILINE)).replace("\\\n", "")
        for old, new in smaller.items():
            assert old in script
            script = script.replace(old, new)
        return re.findall(r"(?s:cat [^\n]*<<'END'\n.*?\nEND$)|.+", script, re.MULTILINE)

    return commands


@pytest.fixture(scope="session")
def golden():
    """A tiny random pi0.5 under lerobot's names, with lerobot 0.6.1's output `io.out` for the other `io` tensors."""
    from safetensors.torch import load_file

    return load_file(Path(__file__).parent / "policy" / "pi05-tiny-golden.safetensors")


@pytest.fixture(scope="session")
def published(golden, tmp_path_factory):
    """Writes the golden weights as a folder to load, changed by `edit`, with a tokenizer like PaliGemma's."""
    import sentencepiece
    from safetensors.torch import save_file

    words = ["Task: Navigate to the cabinets. Fly to the forklift., State: -1 0 12 345 67 89;", "Action: "] * 20
    tokenizer = tmp_path_factory.mktemp("tokenizer") / "paligemma_tokenizer"
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(words),
        model_prefix=tokenizer,
        **{"model_type": "bpe", "vocab_size": 330, "byte_fallback": True, "split_digits": True, "minloglevel": 2},
        **{"pad_id": 0, "eos_id": 1, "bos_id": 2, "unk_id": 3, "bos_piece": "<bos>", "eos_piece": "<eos>"},
        **{"add_dummy_prefix": False, "remove_extra_whitespaces": False, "normalization_rule_name": "identity"},
        user_defined_symbols=["\n"],
    )

    def write(edit=dict):
        folder = tmp_path_factory.mktemp("published")
        weights = {key: value.clone() for key, value in golden.items() if not key.startswith("io.")}
        save_file(edit(weights), folder / "model.safetensors")
        shutil.copy(Path(__file__).parent / "policy" / "pi05-tiny-config.json", folder / "config.json")
        shutil.copy(tokenizer.with_suffix(".model"), folder)
        return folder

    return write


@pytest.fixture
def stock_server():
    """Talks as openpi's does, in its client's encoding. Its 50 waypoints lead ahead at 0.2 m/s, as offsets."""
    from openpi_client import msgpack_numpy
    from websockets.sync.server import serve

    asked, actions = [], np.zeros((50, 7), np.float32)
    actions[:, 0] = 0.02 * np.arange(1, 51)

    def converse(connection):
        connection.send(msgpack_numpy.packb({}))
        with suppress(ConnectionClosed):
            for frame in connection:
                asked.append(msgpack_numpy.unpackb(frame))
                connection.send(msgpack_numpy.packb({"actions": actions, "server_timing": {"infer_ms": 1.0}}))

    with serve(converse, "127.0.0.1", 0, max_size=None) as server:
        threading.Thread(target=server.serve_forever).start()
        yield SimpleNamespace(port=server.socket.getsockname()[1], asked=asked)
