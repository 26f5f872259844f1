import json
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def case():
    """The rows of a file in cases/."""
    folder = Path(__file__).parent / "cases"
    return lambda name: list(map(json.loads, (folder / name).read_text().splitlines()))


@pytest.fixture(scope="session")
def chat():
    """Texts as the messages of a user and an assistant who take turns."""
    return lambda *texts: [
        {"role": ("user", "assistant")[index % 2], "content": text} for index, text in enumerate(texts)
    ]
