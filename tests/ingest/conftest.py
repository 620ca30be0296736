import pytest


@pytest.fixture
def write(tmp_path):
    """Write a file under the test's folder. Unless told otherwise it holds its own name, so that no two are alike."""

    def write(name, content=None):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        content = name if content is None else content
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
