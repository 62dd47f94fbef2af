"""Where build tools keep downloads. Confined commands get folders of the gateway's in those places.

The owner's own caches hold more than packages, and what is put there runs later with the owner's rights.
"""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

# By the program whose presence calls for it: a variable that may move it, its usual place, and its parts.
_CACHES = {
    "sh": ("XDG_CACHE_HOME", ".cache", ""),
    "go": ("GOPATH", "go", "pkg"),
    "cargo": ("CARGO_HOME", ".cargo", "registry git"),
    "npm": ("", ".npm", ""),
    "pnpm": ("PNPM_HOME", ".local/share/pnpm", "store"),
    "yarn": ("YARN_GLOBAL_FOLDER", ".yarn/berry", ""),
    "bun": ("BUN_INSTALL", ".bun", "install/cache"),
    "java": ("GRADLE_USER_HOME", ".gradle", ""),
    "mvn": ("", ".m2", ""),
    "dotnet": ("NUGET_PACKAGES", ".nuget/packages", ""),
}
MOVING_VARIABLES = (
    "GOCACHE",
    "GOMODCACHE",
    "CCACHE_DIR",
    "PIP_CACHE_DIR",
    "UV_CACHE_DIR",
    "npm_config_cache",
)
"""These name a cache of the owner's elsewhere. Without them, a tool uses one of the places above."""


def cache_places(env: Mapping[str, str]) -> dict[Path, str]:
    """Each place, with the name of the folder that stands in for it."""
    places: dict[Path, str] = {}
    for program, (variable, usual, parts) in _CACHES.items():
        named = env.get(variable, "").partition(os.pathsep)[0]
        folder = Path(named) if os.path.isabs(named) else Path.home() / usual
        if program == "sh" or shutil.which(program, path=env.get("PATH")):
            places |= {folder / part: f"{program}-{Path(part).name}".strip("-") for part in parts.split(" ")}
    return places
