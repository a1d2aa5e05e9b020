"""Box2D has no build for the newest Python."""

import sys

import pytest

needs_box2d = pytest.mark.skipif(sys.version_info >= (3, 14), reason="Box2D has no build for this Python")
