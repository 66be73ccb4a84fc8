import os

import pytest

# Tests run in parallel, and a learner that a test builds itself leaves torch's threads alone.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(autouse=True, scope="session")
def _environment(tmp_path_factory):
    """Tests neither read nor fill the user's own caches, and ask for reports if they want them."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MARL_AFEM_CACHE", str(tmp_path_factory.mktemp("afem-cache")))
        patch.setenv("MARL_REPORT", "0")
        patch.setenv("MARL_TENSORBOARD", "0")
        yield
