"""Tells pip where the three packages live. The rest is in pyproject.toml; colcon uses CMakeLists.txt."""

from setuptools import find_packages, setup

setup(
    packages=find_packages(include=["logic_vla", "logic_vla.*"]) + find_packages("sim") + find_packages("training"),
    package_dir={
        "logic_vla": "logic_vla",
        "logic_vla_sim": "sim/logic_vla_sim",
        "logic_vla_training": "training/logic_vla_training",
    },
    package_data={
        "": ["py.typed", "*.lark", "*.jinja", "entries/*.yaml"],
        "logic_vla": ["checkpoints/*/*", "agents/*/*/*"],
    },
)
