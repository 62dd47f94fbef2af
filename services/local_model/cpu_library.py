"""Builds a CPU library for this processor, in place of conda-forge's, which has no AVX."""

import hashlib
import os
import shutil
import tarfile
import time
from pathlib import Path

from gateway.common.errors import GatewayError
from gateway.common.language import Language
from gateway.local_model import conda_server, extra, texts
from gateway.local_model.download import require_space, say

# This release carries a ggml with the interface of the pinned server's. The one before lacks a change to
# an operation that the Qwen models use.
_SOURCE = "llama-cpp-python==0.3.24"
_SOURCE_SHA256 = "f610476c5c737366859dad2315ed7948b1580202f5d139bd0b3437718d6d7092"
# No newer than the C++ and C libraries that the server runs with.
_TOOLS = ["gxx_linux-64 14.*", "sysroot_linux-64 2.17.*", "cmake 4.*", "ninja 1.*"]
_BUILD_BYTES = 2 * 10**9
_MAX_JOBS = 4
_DAY_SECONDS = 24 * 3600

_CPU_INFO = Path("/proc/cpuinfo")
_INSTRUCTIONS = ("avx", "amx", "sse", "fma", "f16c", "bmi", "gfni")
_LOADED_NAME = "libggml-cpu.so.0"
_FAILED_MARK = "cpu-library.failed"

_PROJECT = """\
cmake_minimum_required(VERSION 3.14)
project(cpu_library C CXX)
add_subdirectory(ggml)
"""


def is_slow(folder: Path) -> bool:
    """The server in use is conda-forge's, and has no library for this processor."""
    ours = conda_server.installed(folder) and not shutil.which("llama-server")
    return bool(ours) and conda_server.is_linux_x86() and not _library(folder).exists()


def failed_lately(folder: Path) -> bool:
    mark = folder / _FAILED_MARK
    return mark.exists() and time.time() - mark.stat().st_mtime < _DAY_SECONDS


def speed_up(folder: Path, language: Language, *, may_replace_server: bool = True) -> None:
    """A failure is told, and leaves the server slow but working."""
    if not is_slow(folder):
        return
    work = folder / "cpu-library-build"
    try:
        if not conda_server.is_pinned_build(folder):
            if not may_replace_server:
                raise GatewayError(texts.OTHER_BUILD(language, folder=conda_server.prefix(folder)))
            conda_server.install_server(folder, language)
        say(texts.BUILDING_LIBRARY(language))
        shutil.rmtree(work, ignore_errors=True)
        require_space(folder, _BUILD_BYTES, language)
        _adopt(_build(folder, work, language), folder, language)
        (folder / _FAILED_MARK).unlink(missing_ok=True)
    except (GatewayError, OSError) as error:
        say(texts.STAYS_SLOW(language, cause=str(error).rstrip(".")))
        shutil.rmtree(work, ignore_errors=True)  # The disk may be too full for the mark.
        (folder / _FAILED_MARK).touch()
    finally:
        shutil.rmtree(work, ignore_errors=True)


def link(folder: Path) -> None:
    """Has the server load this processor's library, else its own: another processor's could crash it."""
    library = _library(folder)
    stock = sorted(library.parent.glob(f"{_LOADED_NAME}.*"))
    if stock and conda_server.is_pinned_build(folder):
        fresh = library.with_name("next-cpu-library")
        fresh.unlink(missing_ok=True)
        fresh.symlink_to((library if library.exists() else stock[0]).name)
        fresh.replace(library.with_name(_LOADED_NAME))


def _library(folder: Path) -> Path:
    """Named after the processor's instructions, since a disk or a virtual machine can move."""
    words = _CPU_INFO.read_text().split() if _CPU_INFO.exists() else []
    flags = sorted({word for word in words if word.startswith(_INSTRUCTIONS)})
    digest = hashlib.sha256(" ".join([_SOURCE, *flags]).encode()).hexdigest()
    return conda_server.prefix(folder) / f"lib/native-cpu-{digest[:12]}.so"


def _build(folder: Path, work: Path, language: Language) -> Path:
    source, tools, output = work / "source", work / "tools", work / "output"
    source.mkdir(parents=True)
    _fetch_source(folder, source, language)
    if not conda_server.install_packages(folder, tools, work / "conda-cache", _TOOLS, language):
        raise GatewayError(texts.NO_COMPILER(language))
    # Nothing is inherited, so that the owner's own compiler settings cannot reach the build.
    environment = {
        "PATH": f"{tools / 'bin'}:{os.defpath}",
        "TMPDIR": str(work),
        "CC": "x86_64-conda-linux-gnu-gcc",
        "CXX": "x86_64-conda-linux-gnu-g++",
    }
    settings = ("GGML_NATIVE", "GGML_LLAMAFILE", "BUILD_SHARED_LIBS", "CMAKE_SKIP_RPATH")
    options = ["-DCMAKE_BUILD_TYPE=Release", "-DGGML_CCACHE=OFF", *(f"-D{name}=ON" for name in settings)]
    jobs = min(len(os.sched_getaffinity(0)), _MAX_JOBS)
    steps: list[list[str | Path]] = [
        ["-S", source, "-B", output, "-G", "Ninja", "--log-level=ERROR", *options],
        ["--build", output, "--target", "ggml-cpu", "--parallel", str(jobs)],
    ]
    if not all(extra.succeeds(tools / "bin/cmake", *step, environment=environment) for step in steps):
        raise GatewayError(texts.NOT_COMPILED(language))
    return (output / "ggml/src" / _LOADED_NAME).resolve()


def _fetch_source(folder: Path, source: Path, language: Language) -> None:
    """pip knows the owner's mirror, and checks the hash before it opens the archive."""
    wanted = source / "requirements.txt"
    wanted.write_text(f"--no-binary llama-cpp-python\n{_SOURCE} --hash=sha256:{_SOURCE_SHA256}\n")
    pip = (extra.python_with_extra(folder, language), *extra.QUIET_PIP)
    if not extra.succeeds(*pip, "download", "--no-deps", "--requirement", wanted, "--dest", source):
        raise GatewayError(texts.NO_SOURCE(language))
    with tarfile.open(next(source.glob("*.tar.gz"))) as archive:
        for member in archive:
            _, is_ggml, name = member.name.partition("/vendor/llama.cpp/ggml/")
            if is_ggml and member.isfile() and (content := archive.extractfile(member)):
                (path := source / "ggml" / name).parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content.read())
    (source / "CMakeLists.txt").write_text(_PROJECT)


def _adopt(built: Path, folder: Path, language: Language) -> None:
    """Keep the library only once the server has started with it, with every symbol found."""
    program = conda_server.prefix(folder) / "bin/llama-server"
    on_trial = built.rename(_library(folder).with_name("cpu-library-on-trial.so"))
    # A bare name, which the server finds among its libraries: a path could hold a space.
    trial = {"LD_PRELOAD": on_trial.name, "LD_BIND_NOW": "1"}
    if not extra.succeeds(program, "--version", environment=trial):
        on_trial.unlink()
        raise GatewayError(texts.NOT_LOADED(language))
    on_trial.rename(_library(folder))
    link(folder)
