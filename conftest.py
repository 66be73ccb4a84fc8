import pytest


@pytest.fixture(autouse=True, scope="session")
def _private_caches(tmp_path_factory):
    """Tests neither read nor fill the user's own caches."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MARL_AFEM_CACHE", str(tmp_path_factory.mktemp("afem-cache")))
        yield
