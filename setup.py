"""Tells pip where the three packages live. The rest is in pyproject.toml; colcon uses CMakeLists.txt."""

from setuptools import find_packages, setup

setup(
    packages=[
        *find_packages(include=["logic_vla", "logic_vla.*"]),
        *find_packages("sim"),
        *find_packages("training"),
        *(f"logic_vla.{data}" for data in ("config", "recipes", "recipes.missions")),
    ],
    package_dir={
        "logic_vla": "logic_vla",
        "logic_vla.config": "config",
        "logic_vla.recipes": "training/recipes",
        "logic_vla_sim": "sim/logic_vla_sim",
        "logic_vla_training": "training/logic_vla_training",
    },
    package_data={
        "": ["py.typed", "*.lark", "*.jinja", "*.yaml", "entries/*.yaml"],
        "logic_vla": ["checkpoints/*/*", "agents/*/*/*"],
    },
)
