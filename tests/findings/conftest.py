from pathlib import Path

import pytest

from tests.support import faulty
from tests.support.files import commit_all, write_files


@pytest.fixture
def skill(tmp_path):
    write_files(Path.home(), {"march.csv": faulty.MARCH})
    root = faulty.write_faulty_skill(tmp_path / "invoice")
    commit_all(tmp_path)
    return root
