"""Whether a folder that the config names can be used."""

import os
from pathlib import Path


def obstacle_to_writing(folder: Path) -> Path | None:
    """What keeps this account from creating the folder, or files in it."""
    nearest = next(each for each in (folder, *folder.parents) if os.path.exists(each))
    return None if nearest.is_dir() and os.access(nearest, os.W_OK) else nearest
