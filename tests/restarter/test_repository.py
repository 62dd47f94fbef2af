"""Fetching, against real git and a real sshd."""

import getpass

import pytest

from gateway.restarter import texts
from gateway.restarter.origin import Origin, installed_from
from gateway.restarter.repository import Remote, Repository
from gateway.restarter.steps import StepFailed
from tests.processes import free_port
from tests.restarter.remotes import GitRemote
from tests.sshd import make_key, sshd


@pytest.fixture
def remote(tmp_path):
    remote = GitRemote(tmp_path / "the remote")
    remote.commit("First", {"a.txt": "one\n"})
    return remote


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "state dir").mkdir()
    return Repository(tmp_path / "state dir")


async def fetch(repository, remote, branch=""):
    return await repository.fetch(Remote(str(remote.folder)), branch)


async def test_the_default_branch_is_exported_with_modes_and_links(repository, remote, tmp_path):
    remote.git("branch", "--move", "trunk")
    (remote.folder / "link").symlink_to("a.txt")
    (remote.folder / "a.txt").chmod(0o700)
    commit = remote.commit("Second")

    assert await fetch(repository, remote) == ("trunk", commit)
    await repository.export(commit, tmp_path / "new/source")

    assert (tmp_path / "new/source/link").readlink().name == "a.txt"
    assert (tmp_path / "new/source/a.txt").stat().st_mode & 0o777 == 0o755


async def test_a_force_push_is_followed_and_counted(repository, remote):
    base, old = remote.head, remote.commit("Regretted")
    await fetch(repository, remote)
    remote.force_back_to(base)
    remote.commit("Better")
    new = remote.commit("Лучше всех")

    assert await fetch(repository, remote, "main") == ("main", new)
    changes = await repository.changes(old, new)

    assert (changes.gained, changes.dropped) == (2, 1)
    assert [line.partition(" ")[2] for line in changes.listing.splitlines()] == ["Лучше всех", "Better"]


@pytest.mark.parametrize("old", ["", "f" * 40])
async def test_without_a_known_old_commit_only_the_new_one_is_listed(repository, remote, old):
    _, new = await fetch(repository, remote)

    changes = await repository.changes(old, new)

    assert (changes.gained, changes.listing) == (None, f"{new[:7]} First")


HOSTILE = [
    "--upload-pack=touch${IFS}hit",
    "-h",
    "main;touch${IFS}hit",
    "$(touch${IFS}hit)",
    "`touch${IFS}hit`",
    "main:refs/heads/x",
    "../../hit",
    "ma*",
    "main^",
    "HEAD",
    "a\0b",
    "{branch}",
]


@pytest.mark.parametrize("name", HOSTILE)
async def test_a_hostile_branch_name_is_only_an_unknown_branch(repository, remote, tmp_path, name):
    with pytest.raises(StepFailed) as failure:
        await fetch(repository, remote, name)

    assert failure.value.reason is texts.UNKNOWN_BRANCH
    assert "`main`" in str(failure.value)
    assert not list(tmp_path.rglob("hit"))


async def test_odd_names_that_the_remote_does_have_are_fetched(repository, remote, tmp_path):
    for name in ("--upload-pack=touch${IFS}hit", "$(touch${IFS}hit)", "ветка", "fix", "fix/more"):
        commit = remote.commit(name)
        remote.git("update-ref", f"refs/heads/{name}", commit)
        assert await fetch(repository, remote, name) == (name, commit)
        remote.git("update-ref", "-d", f"refs/heads/{name}")
    assert not list(tmp_path.rglob("hit"))


@pytest.mark.parametrize(
    "url", ["/no/such/folder", "http://127.0.0.1:{port}/a.git", "--upload-pack=touch hit"]
)
async def test_a_remote_that_cannot_be_reached_is_named_as_such(repository, tmp_path, url):
    with pytest.raises(StepFailed) as failure:
        await repository.fetch(Remote(url.format(port=free_port())), "main")

    assert failure.value.reason is texts.UNREACHABLE
    assert not list(tmp_path.rglob("hit"))


@pytest.mark.parametrize("damaged", ["refs/heads/fetched.lock", "config", "HEAD", "objects/??/*"])
async def test_a_clone_that_a_kill_or_a_power_cut_damaged_mends_itself(repository, remote, tmp_path, damaged):
    await fetch(repository, remote)
    clone = tmp_path / "state dir/repo.git"
    for path in list(clone.glob(damaged)) or [clone / damaged]:
        path.unlink(missing_ok=True)
        path.write_text("[garbage")
    commit = remote.commit("Second")

    assert await fetch(repository, remote) == ("main", commit)
    await repository.export(commit, tmp_path / "source")

    assert (tmp_path / "source/a.txt").read_text() == "one\n"


@pytest.fixture
def ssh_port(tmp_path):
    """Of a server that lets in the key `deploy`, and not the key `other`."""
    make_key(tmp_path / "deploy")
    make_key(tmp_path / "other")
    with sshd(tmp_path, tmp_path / "deploy.pub") as port:
        yield port


async def test_a_private_remote_opens_to_its_deploy_key_only(repository, remote, ssh_port, tmp_path):
    url = f"ssh://{getpass.getuser()}@127.0.0.1:{ssh_port}{remote.folder}"

    with pytest.raises(StepFailed) as failure:
        await repository.fetch(Remote(url, tmp_path / "other"), "main")

    assert "Permission denied" in failure.value.log
    assert await repository.fetch(Remote(url, tmp_path / "deploy"), "main") == ("main", remote.head)
    assert (tmp_path / "state dir/known_hosts").read_text().count("ssh-ed25519") == 1


def test_a_checkout_is_updated_from_its_branchs_upstream(remote, tmp_path):
    checkout = tmp_path / "my checkout"
    remote.git("clone", "--quiet", "--origin=home", ".", str(checkout))
    remote.git("-C", str(checkout), "checkout", "--quiet", "-b", "local", "--track", "home/main")

    origin = installed_from(f'{{"url": "{checkout.as_uri()}", "dir_info": {{"editable": true}}}}')

    assert origin == Origin(str(remote.folder), "main", remote.head)


@pytest.mark.parametrize(
    ("record", "origin"),
    [
        ('{"url": "file:///a.whl", "archive_info": {}}', Origin()),
        ('{"url": "file:///no/such/checkout", "dir_info": {"editable": true}}', Origin()),
        ('{"url": "file:///r", "vcs_info": {"commit_id": "abc1"}}', Origin("file:///r", "", "abc1")),
        (
            '{"url": "file:///r", "vcs_info": {"commit_id": "abc1", "requested_revision": "dev"}}',
            Origin("file:///r", "dev", "abc1"),
        ),
    ],
)
def test_other_installations_say_what_pip_knows(record, origin):
    assert installed_from(record) == origin
