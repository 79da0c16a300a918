import asyncio
import http.client
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import msgpack
import numpy as np
import pytest
from openpi_client.websocket_client_policy import WebsocketClientPolicy
from websockets.exceptions import ConnectionClosedError
from websockets.sync.client import connect
from websockets.sync.server import serve

from logic_vla import stl
from logic_vla.cli.main import main
from logic_vla.errors import InputError
from logic_vla.runtime.proposal import Observation
from logic_vla.serving.client import RemotePolicy, ServerError
from logic_vla.serving.request import MAX_REGIONS, MAX_REQUEST_BYTES, read_request, write_request
from logic_vla.serving.server import serving, take_port
from logic_vla.serving.stock import StockPolicy
from logic_vla.serving.wire import pack, unpack

IMAGE = np.random.default_rng(0).integers(0, 256, (48, 64, 3), np.uint8)
OBSERVATION = Observation(IMAGE, np.array([0.1, 0.2, 0, 0.3]), 2.5, "Navigate to the cabinets.", "F[0,22](x > 4.6)")
REQUEST = {"image": IMAGE, "state": [0, 0, 0, 0], "time": 0, "prompt": OBSERVATION.task}
DISC = {"center": [1, 2], "radius": 0.5}


@contextmanager
def served(policy, port=0, api_key=None):
    ready, done = threading.Event(), threading.Event()

    async def run():
        async with serving(policy, listener, api_key):
            ready.set()
            await asyncio.to_thread(done.wait)

    with take_port("127.0.0.1", port, api_key) as listener:
        thread = threading.Thread(target=asyncio.run, args=(run(),))
        thread.start()
        try:
            assert ready.wait(20)
            yield listener.getsockname()[1]
        finally:
            done.set()
            thread.join()


@pytest.fixture
def port(policy):
    with served(policy) as port:
        yield port


@pytest.fixture
def client():
    with ExitStack() as stack:

        def client(port, **options):
            remote = RemotePolicy(f"ws://127.0.0.1:{port}", **options)
            stack.callback(remote.close)
            return remote

        yield client


def health(port):
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=5)
    connection.request("GET", "/healthz")
    response = connection.getresponse()
    return response.status, response.read()


def test_the_policy_sees_what_was_sent_and_the_client_what_was_proposed(policy, port, client):
    assert len(policy.asked) == 1, "warmed up before the first client"
    remote = client(port)
    proposal = remote.propose(OBSERVATION, candidates=3)
    np.testing.assert_equal(vars(policy.asked[-1]), vars(OBSERVATION))
    np.testing.assert_equal(vars(proposal), vars(policy.propose(OBSERVATION, 3)))
    assert remote.card == policy.card


def test_the_policy_is_told_exactly_the_regions_that_the_formula_names(policy, port, client):
    named = {"table": stl.Box((0.1 + 0.2, -1 / 3), (1.9, 0.3)), "regions": stl.Ball((1, 2, 3), 0.5)}
    spec = "G[0,8](dist(table) > 1) and F[0,9](inside(regions) > 0)"
    heard, answer = [], policy.propose(OBSERVATION)
    policy.propose = lambda observation, candidates: heard.append(observation.regions) or answer
    client(port).propose(replace(OBSERVATION, spec=spec, regions={**named, "goal": stl.Ball((5, 0), 1)}))
    assert heard == [named]


def test_a_request_without_regions_has_no_field_for_them():
    assert list(write_request(OBSERVATION, 1)) == ["image", "state", "time", "prompt", "spec", "candidates"]


def test_regions_take_the_forms_of_a_file_and_numpys_numbers():
    regions = {
        "side table": {"Centre": np.array([1.6, 0]), "size": [0.6, 0.6]},
        "lamp": {"shape": "sphere", "center": np.arange(3), "radius": np.float32(0.5)},
    }
    request = pack({**REQUEST, "spec": "dist(side_table) > 1 and dist(lamp) > 1", "regions": regions})
    expected = {"side_table": stl.Box((1.3, -0.3), (1.9, 0.3)), "lamp": stl.Ball((0, 1, 2), 0.5)}
    assert read_request(unpack(request))[0].regions == expected


def test_committed_waypoints_reach_the_policy(policy, port, client):
    client(port).propose(replace(OBSERVATION, committed=np.arange(8.0).reshape(2, 4)))
    assert policy.asked[-1].committed.tolist() == [[0, 1, 2, 3], [4, 5, 6, 7]]


def test_openpis_own_client_gets_chunks_and_errors(policy, port, monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with pytest.raises(RuntimeError, match="does not know the instruction"):
        WebsocketClientPolicy("127.0.0.1", port).infer({**REQUEST, "prompt": "Make tea"})
    theirs = WebsocketClientPolicy("127.0.0.1", port)
    assert theirs.get_server_metadata()["card"]["scene"] == "lab"
    np.testing.assert_allclose(theirs.infer(REQUEST)["actions"], policy.on_route(np.arange(1, 31) / 10))


def test_drives_a_stock_openpi_server(stock_server, client):
    stock = StockPolicy(instructions=["go"], state=["x", "y", "yaw"], actions=["x", "y"], relative=True, chunk_length=8)
    remote = client(stock_server.port, stock=stock)
    waypoints = remote.propose(OBSERVATION).candidates[0]
    np.testing.assert_allclose(waypoints, [[0.1 + 0.02 * step, 0.2, 0, 0.3] for step in range(1, 9)], atol=1e-6)
    assert set(stock_server.asked[0]) == {"observation/image", "observation/state", "prompt"}
    assert stock_server.asked[0]["observation/state"] == pytest.approx([0.1, 0.2, 0.3])
    assert remote.card.trained_in_simulation and remote.card.formulas is None
    with pytest.raises(ServerError, match=r"at least \(60, 4\)"):
        client(stock_server.port, stock=StockPolicy(instructions=["go"], chunk_length=60)).propose(OBSERVATION)


def test_says_when_the_server_is_of_the_other_kind(stock_server, port, client):
    with pytest.raises(ServerError, match="needs an `openpi` section"):
        client(stock_server.port).propose(OBSERVATION)
    with pytest.raises(ServerError, match="leave the `openpi` section out"):
        client(port, stock=StockPolicy(instructions=["go"])).propose(OBSERVATION)


def test_the_deadline_holds_when_the_server_stops_reading(card, client):
    release = threading.Event()

    def stall(connection):
        with connection.protocol_mutex:  # which its reading thread needs
            connection.protocol.send_binary(pack({"card": card.model_dump()}))
            connection.send_data()
            release.wait(20)

    with serve(stall, "127.0.0.1", 0, max_size=None) as server:
        threading.Thread(target=server.serve_forever).start()
        remote, started_s = client(server.socket.getsockname()[1], timeout_s=1.0), time.monotonic()
        with pytest.raises(ServerError, match="did not answer within 1 s"):
            remote.propose(replace(OBSERVATION, image_rgb=np.zeros((4000, 4000, 3), np.uint8)))
        release.set()
    assert time.monotonic() - started_s < 8


def test_speaks_openpis_encoding_to_a_client_that_shares_no_code(port):
    image = {b"__ndarray__": True, b"data": IMAGE.tobytes(), b"dtype": "|u1", b"shape": IMAGE.shape}
    time_s = {b"__npgeneric__": True, b"data": 1.5, b"dtype": "<f4"}
    with connect(f"ws://127.0.0.1:{port}", proxy=None) as connection:
        assert msgpack.unpackb(connection.recv())["card"]["chunk_length"] == 30
        for timings in {"infer_ms"}, {"infer_ms", "prev_total_ms"}:
            connection.send(msgpack.packb({**REQUEST, "image": image, "time": time_s}))
            reply = msgpack.unpackb(connection.recv())
            assert set(reply["server_timing"]) == timings
    actions = reply["actions"]
    assert actions[b"__ndarray__"] is True and actions[b"shape"] == [30, 4]
    assert np.frombuffer(actions[b"data"], actions[b"dtype"])[0] == pytest.approx(0.9 * 1.6 / 4)


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        ("text", "msgpack"),
        (b"\xc1", "msgpack"),
        (msgpack.packb([1]), "map"),
        (pack({**REQUEST, "image": {b"__ndarray__": True, b"data": b"", b"dtype": "O", b"shape": [0]}}), "dtype"),
        (pack({**REQUEST, "image": {b"__ndarray__": True, b"data": b"1", b"dtype": "u1", b"shape": [9]}}), "shape"),
        (pack({**REQUEST, "image": IMAGE / 255}), "uint8"),
        (pack({**REQUEST, "image": IMAGE[:0]}), "image"),
        (pack({**REQUEST, "state": [0, 0, 0]}), "state"),
        (pack({**REQUEST, "state": np.full(4, np.nan)}), "finite"),
        (pack({**REQUEST, "time": -1}), "time"),
        (pack({**REQUEST, "candidates": 65}), "candidates"),
        (pack({**REQUEST, "committed": np.zeros((3, 3))}), "committed"),
        (pack({**REQUEST, "formula": "x > 0"}), "formula"),
        (pack({"image": IMAGE}), "state"),
        (pack({**REQUEST, "prompt": "Make tea"}), "instruction"),
        (pack({**REQUEST, "spec": "G[0,5](x >"}), "end"),
        (pack({**REQUEST, "spec": "G[0,5](speed < 1)"}), "speed"),
        (pack({**REQUEST, "spec": "dist(table) > 1"}), "No regions were given"),
        (pack({**REQUEST, "spec": "dist(tabel) > 1", "regions": {"table": DISC}}), "Did you mean 'table'"),
        (pack({**REQUEST, "regions": [DISC]}), "regions"),
        (pack({**REQUEST, "regions": {"a": {**DISC, "radius": np.nan}}}), "regions.a.radius"),
        (pack({**REQUEST, "regions": {"a": {**DISC, "center": np.zeros((2, 2))}}}), "regions.a.center"),
        (pack({**REQUEST, "regions": {"a": {**DISC, "yaw": 1}}}), "regions.a.yaw"),
        (pack({**REQUEST, "regions": {"a": {"min": [0, 2], "max": [1, 1]}}}), "positive size"),
        (pack({**REQUEST, "regions": {"a": {"center": [1.7e308, 0], "size": [1e308, 1]}}}), "finite corners"),
        (pack({**REQUEST, "regions": {"a b": DISC, "a_b": DISC}}), "two regions"),
        (pack({**REQUEST, "regions": {"a" * 10_001: DISC}}), "a name holds at most"),
        (pack({**REQUEST, "regions": {f"r{n}": DISC for n in range(MAX_REGIONS + 1)}}), "at most 256"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_request_gets_an_error_frame_and_the_server_goes_on(port, client, frame, cause):
    with connect(f"ws://127.0.0.1:{port}", proxy=None) as connection:
        connection.recv()
        connection.send(frame)
        answer = connection.recv()
        assert cause in answer and "Traceback" not in answer and "policy failed" not in answer
        with pytest.raises(ConnectionClosedError, match="1011"):
            connection.recv()
    assert client(port).propose(OBSERVATION).candidates.shape == (1, 30, 4)


def test_an_oversized_request_is_cut_off(port):
    with connect(f"ws://127.0.0.1:{port}", proxy=None, compression=None) as connection:
        connection.recv()
        with pytest.raises(ConnectionClosedError):
            connection.send(bytes(MAX_REQUEST_BYTES + 1))
            connection.recv()
    assert health(port) == (200, b"OK\n")


def test_the_client_passes_on_refusals_and_failures_and_recovers(policy, port, client):
    remote = client(port)
    with pytest.raises(InputError, match="does not know the instruction"):
        remote.propose(replace(OBSERVATION, task="Make tea"))
    policy.spoil = lambda observation, waypoints: 1 / 0
    with pytest.raises(InputError, match="The policy failed: ZeroDivisionError"):
        remote.propose(OBSERVATION)
    policy.spoil = lambda observation, waypoints: waypoints[:5]
    with pytest.raises(ServerError, match="shape"):
        remote.propose(OBSERVATION)
    policy.spoil = lambda observation, waypoints: waypoints
    assert remote.propose(OBSERVATION).candidates.shape == (1, 30, 4)


def test_a_hung_policy_times_out_stays_healthy_and_its_late_reply_is_dropped(policy, port, client):
    release = threading.Event()
    policy.spoil = lambda observation, waypoints: release.wait(20) * waypoints
    remote, started_s = client(port, timeout_s=1.0), time.monotonic()
    with pytest.raises(ServerError, match="did not answer within 1 s"):
        remote.propose(OBSERVATION)
    assert time.monotonic() - started_s < 5 and health(port) == (200, b"OK\n")
    release.set()
    later = remote.propose(replace(OBSERVATION, time_s=10.0))
    np.testing.assert_allclose(later.candidates[0, 0], policy.on_route(10.1))


def test_reconnects_to_the_same_policy_and_to_no_other(policy, client):
    with served(policy) as port:
        remote = client(port)
        remote.propose(OBSERVATION)
    with pytest.raises(ServerError, match="cannot be reached"):
        remote.propose(OBSERVATION)
    with served(policy, port):
        assert remote.propose(OBSERVATION).candidates.shape == (1, 30, 4)
    policy.card = policy.card.model_copy(update={"scene": "warehouse"})
    with served(policy, port), pytest.raises(ServerError, match="another policy"):
        remote.propose(OBSERVATION)


def test_a_key_keeps_others_out_but_not_health_checks(policy, client):
    with served(policy, api_key="secret") as port:
        assert client(port, api_key="secret").card == policy.card and health(port)[0] == 200
        for api_key in None, "wrong":
            with pytest.raises(ServerError, match="refused the key"):
                client(port, api_key=api_key).propose(OBSERVATION)


@pytest.mark.parametrize("url", ["", "localhost:8000", "http://localhost:8000", "ws://localhost:port"])
def test_an_address_must_be_a_websocket_url(url):
    with pytest.raises(InputError, match="ws://HOST:8000"):
        RemotePolicy(url)


def test_arrays_come_back_writable_and_equal():
    array = np.arange(6, dtype=">i2").reshape(2, 3).T
    back = unpack(pack({"array": array}))["array"]
    assert back.flags.writeable and back.dtype == array.dtype and (back == array).all()


def test_serve_names_the_cause_and_exits_with_2(port, tmp_path, capsys, monkeypatch):
    monkeypatch.delenv("LOGIC_VLA_API_KEY", raising=False)
    for arguments, cause in [
        (["--host", "0.0.0.0"], "needs a key"),
        (["--port", str(port)], "already in use"),
        (["--port", "0", "--checkpoint", str(tmp_path)], "checkpoint"),
    ]:
        with pytest.raises(SystemExit, match="2"):
            main(["serve", *arguments])
        assert cause in capsys.readouterr().err
