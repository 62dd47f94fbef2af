"""Installed outside the checkout, the product does the same job."""

import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests import processes
from tests.fakes.llama import FakeLlama, calls
from tests.fakes.vk import FakeVk

pytestmark = pytest.mark.packaging

CHECKOUT = Path(__file__).parent.parent


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The files as they are on disk, so that a change is tested before it is committed."""
    copy = tmp_path_factory.mktemp("repository")
    for name in run(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT
    ).split("\0"):
        if name and (CHECKOUT / name).exists():
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, copy / name, follow_symlinks=False)
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false")
    for step in (["init", "--quiet"], ["add", "."], ["commit", "--quiet", "--message", "All"]):
        run(*git, *step, cwd=copy)
    return copy


@pytest.fixture(params=["wheel", "git URL"])
def environment(request, repository, tmp_path):
    requirement = f"git+{repository.as_uri()}"
    if request.param == "wheel":  # Built from the sdist, which proves that one complete too.
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", repository)
        (requirement,) = (tmp_path / "dist").glob("*.whl")
    folder = tmp_path / "environment"
    run(sys.executable, "-m", "venv", folder)
    pins = repository / "requirements.txt"
    run(folder / "bin/pip", "install", "--quiet", "--no-compile", "--constraint", pins, requirement)
    return folder


def test_an_installed_copy_does_the_main_job(environment, repository, installation, monkeypatch):
    (package,) = environment.glob("lib/*/site-packages/gateway")
    sources = [path for path in (repository / "services").rglob("*") if path.is_file()]
    assert [
        path for path in sources if not (package / path.relative_to(repository / "services")).exists()
    ] == []

    monkeypatch.setattr(processes, "GATEWAY", str(environment / "bin/gateway"))
    notes = installation.workdir / "notes.txt"
    notes.write_text("Buy milk.\n")
    with FakeVk() as vk, FakeLlama() as llama:
        web = installation.settings["web"] | {"token": "a-token-for-this-test"}
        installation.configure(**vk.settings, llama_server_url=llama.url, permission={"edit": "ask"}, web=web)
        llama.script(
            calls("file_read", path="notes.txt"),
            calls("edit", path="notes.txt", old_string="milk.", new_string="milk.\nSummary: shopping."),
            "The summary is added.",
        )
        installation.spawn("run", "run")
        for service in ("orchestrator", "toolrunner", "vk_bridge", "restarter", "web"):
            installation.wait_for(service)

        question = vk.ask("read notes.txt and add a summary to it", lambda message: "Allow" in message.labels)
        vk.press(question, "Allow")
        vk.wait_for("The summary is added.")
        assert notes.read_text() == "Buy milk.\nSummary: shopping.\n"

        llama.script("Hello from the wheel.")
        assert installation.command("chat", "-m", "hello", input="").stdout == "Hello from the wheel.\n"
        signed_in = {"Authorization": f"Bearer {web['token']}"}
        page = httpx.get(f"http://127.0.0.1:{web['port']}/", headers=signed_in, trust_env=False)
        assert page.status_code == 200 and "Agent Forge" in page.text
        doctor = installation.command("doctor")
        assert doctor.returncode == 0, doctor.stdout
        assert installation.stop("run") == 0
