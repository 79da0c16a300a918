import pytest

from logic_vla import stl
from logic_vla.data.regions import read_regions
from logic_vla.errors import InputError

EXPECTED = {"side_table": stl.Box((1.3, -0.3), (1.9, 0.3)), "on": stl.Ball((5, 0, 1), 0.5)}
YAML = "side_table: {center: [1.6, 0], size: [0.6, 0.6]}\non:\n  center: [5, 0, 1]\n  radius: 5e-1\n"


@pytest.fixture
def read(tmp_path):
    def read(name, text):
        (tmp_path / name).write_bytes(text.encode())
        return read_regions(tmp_path / name)

    return read


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.yaml", YAML),
        ("a.yml", "\ufeff" + YAML.replace("  ", "\t").replace("\n", "\r\n").replace("center", "Centre")),
        (
            "a.json",
            '{"format_version": 1, "regions": {"side table": {"type": "Box", "min": [1.3, -0.3], "max": [1.9, 0.3]},'
            ' "on": {"center": [5, 0, 1], "radius": 0.5}}}',
        ),
        ("a.csv", "name,x,y,z,size_x,size_y,radius\nside_table,1.6,0,,0.6,0.6,\non,5,0,1,,,0.5\n"),
        (
            "a.CSV",
            "Lab\n\nName;X;Y;Z;Radius (m);X min;X max;Y min;Y max\nside table;;;;;1,3;1,9;-0,3;0,3\n;;\non;5;0;1;0,5\n",
        ),
    ],
)
def test_every_form_gives_the_same_regions(read, name, text):
    assert read(name, text) == EXPECTED


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.yaml", "", "expected names and shapes"),
        ("a.yaml", YAML + "on: {center: [0, 0], radius: 1}", "line 5: 'on' is given twice"),
        ("a.yaml", YAML + "side table: {center: [0, 0], radius: 1}", "two regions .* 'side_table'"),
        ("a.yaml", YAML + "format_version: 2", "reads version 1, not 2"),
        ("a.yaml", "a: {center: [0, 0], radius: -1}", "a.radius"),
        ("a.yaml", "a: {center: [0, 0], size: [1, 1, 1]}", "as many coordinates"),
        ("a.yaml", "a: {min: [0, 2], max: [1, 1]}", "positive size"),
        ("a.yaml", "a: {shape: sphere, center: [0, 0], radius: 1}", "a disc, not a sphere"),
        ("a.csv", "name,x,y,radius\na,,0,1\n", "line 2: the region 'a' lacks x"),
    ],
)
def test_a_fault_is_named(read, name, text, cause):
    with pytest.raises(InputError, match=cause):
        read(name, text)


@pytest.mark.parametrize(("title", "cause"), [("zmin", "Did you mean 'z_min'"), ("yaw", "no part of a region")])
def test_a_column_of_numbers_is_never_ignored(read, title, cause):
    with pytest.raises(InputError, match=cause):
        read("a.csv", f"name,x,y,radius,note,{title}\nt,0,0,1,round,5\n")
