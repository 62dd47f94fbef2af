"""Installs conda-forge's llama.cpp. Usage: install_llama.py PREFIX CACHE"""

import asyncio
import os
import sys
from pathlib import Path

import rattler

SPEC = "llama.cpp >=9222 cpu*"


async def install(prefix: Path, cache: Path) -> None:
    packages = await rattler.solve(
        ["conda-forge"],
        [SPEC],
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    megabytes = sum(package.size or 0 for package in packages) / 1e6
    print(f"Downloading {len(packages)} packages ({megabytes:.0f} MB) from conda-forge.", file=sys.stderr)
    await rattler.install(packages, prefix, cache_dir=cache / "packages", show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    status = 0
    try:
        asyncio.run(install(Path(sys.argv[1]), Path(sys.argv[2])))
    except Exception as error:  # rattler's errors share no base class.
        print(error, file=sys.stderr)
        status = 1
    os._exit(status)  # rattler's threads can crash an interpreter that is shutting down.
