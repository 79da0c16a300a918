import subprocess
import sys

import cv2
import pytest


@pytest.fixture
def trace(tmp_path):
    (tmp_path / "trace.csv").write_text("time,x,y\n0,1,0\n0.501,2,0\n0.999,4,0\n")
    return tmp_path / "trace.csv"


@pytest.mark.parametrize(
    ("formula", "status", "facts"),
    [
        ("G[0,1](x > 0)", 0, {"verdict": "satisfied", "lower": 1, "upper": 1, "decided_at": 1, "period": 0.5}),
        ("G(x > 0) and G[0,9](x < 1.5)", 1, {"decided_at": 0.5, "critical_clause": "G[0,9](x < 1.5)"}),
        ("G[0,3](x > 0)", 3, {"verdict": "pending", "lower": None, "upper": 1, "time_left": 2}),
        ("true", 0, {"lower": None, "upper": None}),
    ],
)
def test_monitor_gives_the_verdict_in_its_exit_status(logic_vla, trace, formula, status, facts):
    ran = logic_vla("monitor", formula, trace, "--json")
    assert ran.status == status and ran.json.items() >= facts.items()
    assert ran.json["verdict"] in logic_vla("monitor", formula, trace).out


def test_an_unfinished_run_leaves_an_unbounded_formula_open(logic_vla, trace):
    assert [logic_vla("monitor", "G(x > 0)", trace, *flag).status for flag in ([], ["--unfinished"])] == [0, 3]


def test_monitor_with_a_formula_file_regions_a_plot_and_a_second_opinion(logic_vla, trace, tmp_path):
    pytest.importorskip("rtamt")
    formula, regions, plot = (tmp_path / name for name in ("rule.stl", "regions.yaml", "plot.png"))
    formula.write_text("# get there\ndocked = inside(dock)\nF[0,1] docked\n")
    regions.write_text("dock: {center: [4, 0], radius: 0.5}")
    ran = logic_vla("monitor", formula, trace, "--regions", regions, "--plot", plot, "--cross-check", "--json")
    assert ran.json["lower"] == ran.json["cross_check"]["rtamt"] == 0.5 and ran.json["cross_check"]["agrees"]
    assert cv2.imread(str(plot)).std() > 10


def test_check_reads_a_formula_back(logic_vla, tmp_path):
    text = "G[0,30](1.3 < x < 1.9 -> F[0,2](y > 0))"
    ran = logic_vla("check", text, "--json", "--plot", tmp_path / "graph.svg")
    assert (ran.json["class"], ran.json["horizon"], ran.json["signals"]) == ("finitary", 32, ["x", "y"])
    assert ran.json["english"] == (
        "at every moment in the first 30 s, if x is above 1.3 but below 1.9, "
        "then (at some moment in the next 2 s, y is above 0)."
    )
    assert "F[0,2]" in (tmp_path / "graph.svg").read_text()
    assert "`-- F[0,2]" in logic_vla("check", text).out
    assert logic_vla("check", "G(x > 0)", "--json").json["horizon"] is None


@pytest.mark.parametrize(
    ("arguments", "kind", "horizon", "bounded"),
    [
        (["G(x > 0)", "--within", 16], "safety", None, "G[0,16](x > 0)"),
        (["F a | F !a", "--ltl"], "finitary", 0, None),
        (["a & X a", "--ltl"], "finitary", 2, None),
        (["F(a & b)", "--ltl"], "guarantee", None, "F[0,10](a and b)"),
        (["a U[0,40] F b", "--ltl", "--within", 50], "guarantee", None, "(a) U[0,40] (F[0,10](b))"),
        (["GF a", "--ltl"], "other", None, "G[0,5](F[0,5](a))"),
    ],
)
def test_check_says_what_can_be_promised(logic_vla, arguments, kind, horizon, bounded):
    found = logic_vla("check", *arguments, "--json").json
    assert (found["class"], found["horizon"], found["bounded_form"]) == (kind, horizon, bounded)
    out = logic_vla("check", *arguments).out
    assert kind in out and ("no number of trials" in out and bounded in out) == bool(bounded)


def test_check_reads_and_draws_an_ltl_file(logic_vla, tmp_path):
    (tmp_path / "mission.ltl").write_text("# in this order\nF(forklift & F boxes)\n")
    ran = logic_vla("check", tmp_path / "mission.ltl", "--ltl", "--plot", tmp_path / "tree.svg", "--json")
    assert ran.json["symbols"] == ["boxes", "forklift"] and "<!-- forklift -->" in (tmp_path / "tree.svg").read_text()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["check", "G[0,5](x >"], "column 11"),
        (["check", "F[0.1,0.2](x > 0)", "--period", "1"], "holds no sample"),
        (["check", "inside(dock)"], "No regions were given"),
        (["check", "absent.stl"], "Cannot read absent.stl"),
        (["check", "x > 0", "--plot", "graph.doc"], ".png"),
        (["check", "F(x > 0)", "--ltl"], "symbols, not numbers"),
        (["check", "GFa", "--ltl"], "Write 'GF a'"),
        (["check", "F a", "--ltl", "--period", "1"], "are for STL"),
        (["monitor", "x > 0", "absent.csv"], "Cannot read absent.csv"),
    ],
)
def test_bad_input_is_one_message_and_status_2(logic_vla, arguments, cause):
    ran = logic_vla(*arguments)
    assert (ran.status, ran.out) == (2, "") and ran.err.count("error:") == 1 and cause in ran.err


def test_monitor_loads_no_slow_library(trace):
    command = [sys.executable, "-X", "importtime", "-m", "logic_vla.cli", "monitor", "x > 0", trace]
    loaded = {line.split()[-1] for line in subprocess.run(command, capture_output=True, text=True).stderr.splitlines()}
    assert "numpy" in loaded and not loaded & {"numba", "torch", "matplotlib", "mujoco", "cv2"}
