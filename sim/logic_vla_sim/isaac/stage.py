"""Builds a warehouse as a USD stage. It uses only OpenUSD's own schemas, so it needs no Isaac Sim."""

import math
from collections import Counter

import numpy as np
from numpy.typing import ArrayLike
from pxr import Gf, Sdf, Usd, UsdGeom, UsdLux, UsdPhysics, UsdSemantics, UsdShade

from logic_vla.data.poses import Floats
from logic_vla_sim.warehouse import airframe
from logic_vla_sim.warehouse.camera import FIELD_OF_VIEW_DEG, TILT_DOWN_DEG
from logic_vla_sim.warehouse.layout import ROOM, Layout, centre
from logic_vla_sim.warehouse.props import Lighting, Prop, Rgb, props, room_slabs

WORLD = "/World"
SOLIDS = f"{WORLD}/Warehouse"
FLOOR = f"{SOLIDS}/floor/collider"
BODY = f"{WORLD}/Drone/Body"
GIMBAL = f"{WORLD}/Drone/Gimbal"
CAMERA = f"{GIMBAL}/Camera"
SUN = f"{WORLD}/Lights/Sun"
CEILING_LIGHT = f"{WORLD}/Lights/Ceiling"
LAYOUT_KEY = "logic_vla:layout"  # in the custom data of WORLD

_LOOKS = f"{WORLD}/Looks"
_UNIT_SHAPES = {"box": UsdGeom.Cube, "cylinder": UsdGeom.Cylinder, "ellipsoid": UsdGeom.Sphere}  # each spans -1 to 1
_AVERAGE_LIGHTING = Lighting(np.array([0.5, 0.0, -1.0]), np.ones(3))
_SUN_INTENSITY, _CEILING_INTENSITY = 1000.0, 1000.0
_APERTURE = 20.0  # only its ratio to the focal length matters
_FARTHEST_M = 100.0
_DRONE_RGB = (0.15, 0.15, 0.17)


def warehouse_stage(layout: Layout) -> Usd.Stage:
    stage = Usd.Stage.CreateInMemory()
    UsdGeom.SetStageUpAxis(stage, UsdGeom.Tokens.z)
    UsdGeom.SetStageMetersPerUnit(stage, UsdGeom.LinearUnits.meters)
    UsdPhysics.SetStageKilogramsPerUnit(stage, UsdPhysics.MassUnits.kilograms)
    world = UsdGeom.Xform.Define(stage, WORLD).GetPrim()
    world.SetCustomDataByKey(LAYOUT_KEY, str(layout.number))  # USD's integers are too short for some numbers
    stage.SetDefaultPrim(world)
    for path in _LOOKS, SOLIDS, f"{WORLD}/Drone", f"{WORLD}/Lights":
        UsdGeom.Scope.Define(stage, path)
    _add_physics(stage)
    _add_solids(stage, layout)
    _add_body(stage, layout)
    _add_gimbal(stage, layout)
    _add_lights(stage)
    return stage


def set_lighting(stage: Usd.Stage, lighting: Lighting) -> None:
    shine = Gf.Rotation(Gf.Vec3d(0, 0, -1), _vector(lighting.direction))
    _place(stage.GetPrimAtPath(SUN), (0, 0, ROOM.high[2]), shine)
    for path in SUN, CEILING_LIGHT:
        UsdLux.LightAPI(stage.GetPrimAtPath(path)).CreateColorAttr(Gf.Vec3f(_vector(lighting.rgb)))


def set_gimbal(stage: Usd.Stage, pose: Floats) -> None:
    """The gimbal is not the body's child, since it follows the body's position and yaw but never its tilt."""
    _place(stage.GetPrimAtPath(GIMBAL), pose[:3], Gf.Rotation(Gf.Vec3d.ZAxis(), math.degrees(pose[3])))


def _add_physics(stage: Usd.Stage) -> None:
    scene = UsdPhysics.Scene.Define(stage, f"{WORLD}/Physics")
    scene.CreateGravityDirectionAttr(Gf.Vec3f(0, 0, -1))
    scene.CreateGravityMagnitudeAttr(airframe.GRAVITY_MPS2)
    frictionless = UsdShade.Material.Define(stage, f"{_LOOKS}/frictionless")
    surface = UsdPhysics.MaterialAPI.Apply(frictionless.GetPrim())
    for create in surface.CreateStaticFrictionAttr, surface.CreateDynamicFrictionAttr, surface.CreateRestitutionAttr:
        create(0.0)


def _add_solids(stage: Usd.Stage, layout: Layout) -> None:
    for name, box in (room_slabs() | layout.solids).items():
        kind = next((kind for kind in ("rack", "wall") if kind in name), name)
        _label(UsdGeom.Xform.Define(stage, f"{SOLIDS}/{name}").GetPrim(), kind)
        collider = UsdGeom.Cube.Define(stage, f"{SOLIDS}/{name}/collider")
        _place(collider.GetPrim(), centre(box), scale=box.high - centre(box))
        _collide(collider)
    drawn: Counter[str] = Counter()
    for prop in props(layout):
        _draw(stage, f"{SOLIDS}/{prop.label}/part_{drawn[prop.label]}", prop)
        drawn[prop.label] += 1


def _add_body(stage: Usd.Stage, layout: Layout) -> None:
    body = UsdGeom.Xform.Define(stage, BODY).GetPrim()
    _place(body, layout.hover)
    _label(body, "drone")
    UsdPhysics.RigidBodyAPI.Apply(body)
    mass = UsdPhysics.MassAPI.Apply(body)
    mass.CreateMassAttr(airframe.MASS_KG)
    mass.CreateCenterOfMassAttr(Gf.Vec3f(0))
    mass.CreateDiagonalInertiaAttr(Gf.Vec3f(*airframe.INERTIA_KGM2))
    mass.CreatePrincipalAxesAttr(Gf.Quatf.GetIdentity())
    guard = UsdGeom.Sphere.Define(stage, f"{BODY}/collider")
    guard.CreateRadiusAttr(airframe.RADIUS_M)
    guard.CreateExtentAttr([Gf.Vec3f(-airframe.RADIUS_M), Gf.Vec3f(airframe.RADIUS_M)])
    _collide(guard)
    _draw(stage, f"{BODY}/hull", Prop("drone", "box", np.zeros(3), np.array([0.08, 0.08, 0.02]), _DRONE_RGB))
    for index, (x, y, _) in enumerate(airframe.ROTORS):
        rotor = Prop("drone", "cylinder", np.array([x, y, 0.02]), np.array([0.05, 0.05, 0.005]), _DRONE_RGB)
        _draw(stage, f"{BODY}/rotor_{index}", rotor)


def _add_gimbal(stage: Usd.Stage, layout: Layout) -> None:
    UsdGeom.Xform.Define(stage, GIMBAL)
    set_gimbal(stage, np.array([*layout.hover, 0.0]))
    camera = UsdGeom.Camera.Define(stage, CAMERA)
    # A USD camera looks down its own -z, with +y up.
    ahead = Gf.Rotation(Gf.Vec3d.XAxis(), 90 - TILT_DOWN_DEG) * Gf.Rotation(Gf.Vec3d.ZAxis(), -90)
    _place(camera.GetPrim(), (0, 0, 0), ahead)
    camera.CreateHorizontalApertureAttr(_APERTURE)
    camera.CreateVerticalApertureAttr(_APERTURE)
    camera.CreateFocalLengthAttr(_APERTURE / 2 / math.tan(math.radians(FIELD_OF_VIEW_DEG / 2)))
    camera.CreateClippingRangeAttr(Gf.Vec2f(airframe.RADIUS_M, _FARTHEST_M))  # so that it never sees the drone


def _add_lights(stage: Usd.Stage) -> None:
    """The ceiling's panel stands in for MuJoCo's ambient light, which USD lacks."""
    sun = UsdLux.DistantLight.Define(stage, SUN)
    sun.CreateIntensityAttr(_SUN_INTENSITY)
    UsdLux.ShadowAPI.Apply(sun.GetPrim()).CreateShadowEnableAttr(False)  # or the roof would keep it out
    panel = UsdLux.RectLight.Define(stage, CEILING_LIGHT)
    panel.CreateIntensityAttr(_CEILING_INTENSITY)
    panel.CreateWidthAttr(ROOM.high[0] - ROOM.low[0])
    panel.CreateHeightAttr(ROOM.high[1] - ROOM.low[1])
    _place(panel.GetPrim(), (*centre(ROOM)[:2], ROOM.high[2] - 0.01))
    set_lighting(stage, _AVERAGE_LIGHTING)


def _draw(stage: Usd.Stage, path: str, prop: Prop) -> None:
    shape = _UNIT_SHAPES[prop.shape].Define(stage, path)
    _place(shape.GetPrim(), prop.centre, scale=prop.half_size)
    shape.CreateDisplayColorAttr([_linear(prop.rgb)])
    UsdShade.MaterialBindingAPI.Apply(shape.GetPrim()).Bind(_paint(stage, prop.rgb))


def _paint(stage: Usd.Stage, rgb: Rgb) -> UsdShade.Material:
    """One material for each colour, named after it."""
    path = f"{_LOOKS}/paint_{bytes(round(255 * value) for value in rgb).hex()}"
    material = UsdShade.Material.Define(stage, path)
    shader = UsdShade.Shader.Define(stage, f"{path}/surface")
    shader.CreateIdAttr("UsdPreviewSurface")
    shader.CreateInput("diffuseColor", Sdf.ValueTypeNames.Color3f).Set(_linear(rgb))
    shader.CreateInput("roughness", Sdf.ValueTypeNames.Float).Set(1.0)
    material.CreateSurfaceOutput().ConnectToSource(shader.CreateOutput("surface", Sdf.ValueTypeNames.Token))
    return material


def _linear(rgb: Rgb) -> Gf.Vec3f:
    """MuJoCo's colours go to the screen as they are, and USD's are linear."""
    return Gf.ConvertDisplayToLinear(Gf.Vec3f(_vector(rgb)))


def _collide(shape: UsdGeom.Gprim) -> None:
    prim = shape.GetPrim()
    shape.CreatePurposeAttr(UsdGeom.Tokens.guide)  # which cameras do not draw
    UsdPhysics.CollisionAPI.Apply(prim)
    frictionless = UsdShade.Material.Get(prim.GetStage(), f"{_LOOKS}/frictionless")
    UsdShade.MaterialBindingAPI.Apply(prim).Bind(frictionless, materialPurpose="physics")


def _label(prim: Usd.Prim, kind: str) -> None:
    UsdSemantics.LabelsAPI.Apply(prim, "class").CreateLabelsAttr([kind])


def _place(prim: Usd.Prim, position: ArrayLike, turn: Gf.Rotation | None = None, scale: ArrayLike = (1, 1, 1)) -> None:
    """With the three operations that Isaac Sim's prim wrappers expect, in their order and precision."""
    xform, double = UsdGeom.Xformable(prim), UsdGeom.XformOp.PrecisionDouble
    operations = xform.GetOrderedXformOps() or [
        add(double) for add in (xform.AddTranslateOp, xform.AddOrientOp, xform.AddScaleOp)
    ]
    quaternion = Gf.Quatd.GetIdentity() if turn is None else turn.GetQuat()
    for operation, value in zip(operations, (_vector(position), quaternion, _vector(scale)), strict=True):
        operation.Set(value)


def _vector(values: ArrayLike) -> Gf.Vec3d:
    return Gf.Vec3d(*np.asarray(values, np.float64).tolist())
