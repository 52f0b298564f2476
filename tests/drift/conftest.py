import pytest

from tests.drift.scenery import images, reference_of


@pytest.fixture(scope="package")
def reference():
    return reference_of(images(range(40)))
