"""What pyproject.toml cannot say: the subpackages of a checkout that is itself the package, and the compiled kernel."""

import zlib
from pathlib import Path

from setuptools import Extension, find_namespace_packages, find_packages, setup

KERNEL = "core/formats/tensorboard/_kernel.c"

if __name__ == "__main__":
    found = find_packages(include=["core*", "gui*"])
    found += find_namespace_packages(include=["resources*"], exclude=["*__pycache__"])
    kernel = Extension(
        "rollscope.core.formats.tensorboard._kernel",
        [KERNEL],
        define_macros=[("SOURCE_DIGEST", str(zlib.crc32(Path(KERNEL).read_bytes()) >> 1))],
        py_limited_api=True,
        optional=True,  # without a compiler, event files are read in plain Python
    )
    setup(
        packages=["rollscope", *(f"rollscope.{name}" for name in found)],
        ext_modules=[kernel],
        options={"bdist_wheel": {"py_limited_api": "cp311"}},
    )
