"""Drive a robot from a camera, an instruction and a Signal Temporal Logic requirement."""

from pkgutil import extend_path

# colcon generates logic_vla.msg and logic_vla.action in another folder, which a source checkout would hide.
__path__ = extend_path(__path__, __name__)
