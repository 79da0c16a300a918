"""Off-screen camera images from MuJoCo. Import MuJoCo from here: it picks its OpenGL backend at first import."""

import atexit
import os
import sys

import numpy as np
from numpy.typing import NDArray

from logic_vla.errors import InputError

if sys.platform == "linux":
    os.environ.setdefault("MUJOCO_GL", "egl")  # needs no display
    os.environ.setdefault("LP_NUM_THREADS", "0")  # Mesa's worker threads only slow images this small

_NO_OPENGL = "MuJoCo cannot render ({}). On Debian or Ubuntu, run: sudo apt-get install libegl1 libgl1-mesa-dri"

try:
    import mujoco
except AttributeError as error:  # what PyOpenGL raises when libEGL is absent
    raise InputError(_NO_OPENGL.format(error)) from error


class Camera:
    """Lasts as long as the process. Its OpenGL context belongs to the thread that made it."""

    def __init__(self, model: mujoco.MjModel, name: str, height: int, width: int) -> None:
        try:
            self._renderer = mujoco.Renderer(model, height, width, max_geom=model.ngeom + 100)
        except (ImportError, RuntimeError, mujoco.FatalError) as error:
            raise InputError(_NO_OPENGL.format(error)) from error
        self._name = name
        atexit.register(self._renderer.close)  # before EGL itself is shut down

    def image_rgb(self, data: mujoco.MjData) -> NDArray[np.uint8]:
        self._renderer.update_scene(data, self._name)
        return self._renderer.render()
