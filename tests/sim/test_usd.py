import json

import numpy as np
import pytest
import typer
from pxr import Gf, Usd, UsdGeom, UsdLux, UsdPhysics, UsdSemantics, UsdShade

from logic_vla.errors import InputError
from logic_vla_sim.commands import export_usd
from logic_vla_sim.isaac.export import export_stage
from logic_vla_sim.isaac.stage import BODY, CAMERA, SOLIDS, SUN, set_gimbal, set_lighting, warehouse_stage
from logic_vla_sim.warehouse import camera
from logic_vla_sim.warehouse.drone import _physics
from logic_vla_sim.warehouse.layout import get_layout
from logic_vla_sim.warehouse.props import Lighting, props

LAYOUT = get_layout(3)


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    path = tmp_path_factory.mktemp("usd") / "warehouse.usda"
    export_usd(path, layout=3)
    return Usd.Stage.Open(str(path))


def centre_and_half_size(prim):
    bounds = UsdGeom.BBoxCache(Usd.TimeCode.Default(), ["default", "guide"]).ComputeWorldBound(prim)
    box = bounds.ComputeAlignedRange()
    return [*box.GetMidpoint(), *box.GetSize() / 2]


def to_world(prim):
    return np.array(UsdGeom.Xformable(prim).ComputeLocalToWorldTransform(Usd.TimeCode.Default()))


def test_the_stage_is_z_up_in_metres_with_a_default_prim(stage):
    assert (UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage)) == ("Z", 1)
    assert [*stage.GetPseudoRoot().GetChildren()] == [stage.GetDefaultPrim()]


def test_the_colliders_and_the_mass_are_mujocos(stage):
    model = _physics(3)
    *solids, guard = [prim for prim in stage.Traverse() if prim.HasAPI(UsdPhysics.CollisionAPI)]
    assert {(prim.GetTypeName(), UsdGeom.Imageable(prim).ComputePurpose()) for prim in solids} == {("Cube", "guide")}
    np.testing.assert_allclose([*map(centre_and_half_size, solids)], np.c_[model.geom_pos, model.geom_size][:-1])
    np.testing.assert_allclose(centre_and_half_size(guard), [*LAYOUT.hover, *[model.geom_size[-1, 0]] * 3], rtol=1e-6)
    (body,) = [UsdPhysics.MassAPI(prim) for prim in stage.Traverse() if prim.HasAPI(UsdPhysics.RigidBodyAPI)]
    assert body.GetPrim() == guard.GetParent() and body.GetMassAttr().Get() == model.body_mass[1]
    np.testing.assert_allclose(body.GetDiagonalInertiaAttr().Get(), model.body_inertia[1], rtol=1e-6)


def test_every_prop_is_drawn_in_its_place_and_colour(stage):
    under = Usd.PrimRange(stage.GetPrimAtPath(SOLIDS))
    drawn = [prim for prim in under if prim.IsA(UsdGeom.Gprim) and not prim.HasAPI(UsdPhysics.CollisionAPI)]
    for prim, prop in zip(drawn, props(LAYOUT), strict=True):
        assert prim.GetParent().GetName() == prop.label
        np.testing.assert_allclose(centre_and_half_size(prim), [*prop.centre, *prop.half_size], atol=1e-9)
        shader = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()[0].ComputeSurfaceSource()[0]
        assert shader.GetShaderId() == "UsdPreviewSurface"
        shown = Gf.ConvertLinearToDisplay(shader.GetInput("diffuseColor").Get())
        np.testing.assert_allclose(shown, prop.rgb, atol=1 / 255)


def test_everything_drawn_has_one_class(stage):
    query = UsdSemantics.LabelsQuery("class", Usd.TimeCode.Default())
    classes = {tuple(query.ComputeUniqueInheritedLabels(prim)) for prim in stage.Traverse() if prim.IsA(UsdGeom.Gprim)}
    assert classes == {(name,) for name in [*LAYOUT.targets, "rack", "wall", "floor", "ceiling", "drone"]}


def test_the_camera_and_the_sun_point_as_mujocos_do():
    stage, pose, lighting = (
        warehouse_stage(LAYOUT),
        np.array([1, -2, 2.5, 0.7]),
        Lighting.draw(np.random.default_rng(0)),
    )
    set_gimbal(stage, pose)
    set_lighting(stage, lighting)
    camera.view(3, lighting, pose)
    model, data, _ = camera._stage()
    placed = to_world(stage.GetPrimAtPath(CAMERA))  # both cameras look down -z, with +y up
    np.testing.assert_allclose(placed[3, :3], data.cam_xpos[0])
    np.testing.assert_allclose(placed[:3, :3].T, data.cam_xmat[0].reshape(3, 3), atol=1e-9)
    lens = UsdGeom.Camera.Get(stage, CAMERA).GetCamera()
    assert lens.horizontalFieldOfView == lens.verticalFieldOfView == pytest.approx(model.cam_fovy[0])
    np.testing.assert_allclose(-to_world(stage.GetPrimAtPath(SUN))[2, :3], model.light_dir[0], atol=1e-9)
    np.testing.assert_allclose(UsdLux.LightAPI.Get(stage, SUN).GetColorAttr().Get(), lighting.rgb, rtol=1e-6)


@pytest.mark.parametrize(("suffix", "magic"), [("usda", b"#usda"), ("usdc", b"PXR-USDC"), ("usd", b"PXR-USDC")])
def test_the_command_writes_one_file_in_the_format_of_its_suffix(suffix, magic, tmp_path, capsys):
    app, path = typer.Typer(), tmp_path / "new" / f"stage.{suffix}"
    app.command()(export_usd)
    app(["--scene", "warehouse", "--layout", "1", "--out", str(path), "--json"], standalone_mode=False)
    printed = json.loads(capsys.readouterr().out)
    assert printed == {"stage": str(path), "scene": "warehouse", "layout": 1, "body": BODY, "camera": CAMERA}
    assert list(path.parent.iterdir()) == [path] and path.read_bytes().startswith(magic)


def test_it_never_overwrites(tmp_path):
    (tmp_path / "mine.usda").write_text("mine")
    (tmp_path / "link.usda").symlink_to(tmp_path / "absent")
    for name in "mine.usda", "link.usda":
        with pytest.raises(InputError, match="already exists"):
            export_usd(tmp_path / name)
    assert (tmp_path / "mine.usda").read_text() == "mine" and len(list(tmp_path.iterdir())) == 2


@pytest.mark.parametrize(("name", "scene", "cause"), [("a.obj", "warehouse", ".usda"), ("a.usd", "lab", "'warehouse'")])
def test_bad_input_writes_nothing(name, scene, cause, tmp_path):
    with pytest.raises(InputError, match=cause):
        export_usd(tmp_path / name, scene)
    assert not any(tmp_path.iterdir())


def test_a_stage_that_fails_validation_is_not_written(tmp_path):
    stage = warehouse_stage(LAYOUT)
    stage.GetPrimAtPath(f"{BODY}/hull").RemoveAPI(UsdShade.MaterialBindingAPI)
    with pytest.raises(InputError, match="not valid USD.*MaterialBindingAPI"):
        export_stage(stage, tmp_path / "stage.usda")
    assert not any(tmp_path.iterdir())
