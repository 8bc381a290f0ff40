import os
import shutil

import pytest


def require_programs(*names):
    """Skip a test whose programs are absent, except in CI, which installs them."""
    if absent := [name for name in names if not shutil.which(name)]:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"not installed: {', '.join(absent)}")
