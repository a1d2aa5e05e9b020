"""The checkout itself is the package `rollscope`, a layout whose subpackages pyproject.toml cannot find."""

from setuptools import find_packages, setup

if __name__ == "__main__":
    found = find_packages(include=["core*", "gui*", "resources"])
    setup(packages=["rollscope", *(f"rollscope.{name}" for name in found)])
