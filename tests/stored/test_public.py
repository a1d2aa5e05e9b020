"""Public names, their parameters, commands, flags and JSON keys stay."""

import pytest

from support.public_surface import beyond, listed, present


@pytest.fixture(scope="module")
def surface(tmp_path_factory):
    return present(tmp_path_factory.mktemp("surface"))


def test_nothing_that_is_listed_has_gone(surface):
    assert beyond(listed(), surface) == [], "scripts rely on these: keep them working"


def test_all_that_is_public_is_listed(surface):
    assert beyond(surface, listed()) == [], "if these are meant to stay: cd tests; python -m support.public_surface"
