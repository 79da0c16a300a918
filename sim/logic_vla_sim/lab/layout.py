"""The lab's measurements, shared by its simulator, its expert and its map."""

from logic_vla.data.floor_plan import FloorPlan, Footprint

FLOOR = Footprint("floor", (-1.0, 6.0), (-1.6, 1.6))
TABLE = Footprint("table", (1.3, 1.9), (-0.3, 0.3))
BOX = Footprint("box", (3.2, 3.6), (-0.2, 0.2))
CABINETS = Footprint("cabinets", (5.6, 6.0), FLOOR.y)
GOAL = Footprint("goal", (4.6, CABINETS.x[0]), FLOOR.y)
FLOOR_PLAN = FloorPlan(FLOOR, (TABLE, BOX, CABINETS), GOAL)

ROBOT_RADIUS_M = 0.22
MAX_SPEED_MPS = 0.33
MAX_YAW_RATE_RADPS = 1.0
MAX_ACCELERATION_MPS2 = 0.8  # kept by whoever drives: like the real one, the base does not limit it
VELOCITY_LAG_S = 0.15
