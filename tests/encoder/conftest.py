import pytest

from tests.encoder.tiny import write_encoder


@pytest.fixture(scope="session")
def encoders(tmp_path_factory):
    root = tmp_path_factory.mktemp("encoders")
    return {family: write_encoder(root / family, family) for family in ("bert", "albert")}
