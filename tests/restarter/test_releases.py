"""Links, pruning, the choice of branch, and what is kept out of reports."""

import re
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.common.config import Config
from gateway.common.errors import GatewayError
from gateway.common.language import Text
from gateway.restarter import texts
from gateway.restarter.libraries import read_pins
from gateway.restarter.managers import parse_unit_states
from gateway.restarter.project import Project
from gateway.restarter.releases import Releases, Stamp
from gateway.restarter.reports import MAX_LOG_CHARACTERS, Reports
from gateway.restarter.source import Source


def add_release(releases, **stamp):
    name = releases.next_name("abc")
    (releases.folder / name).mkdir()
    (releases.libraries / stamp.get("libraries", "")).mkdir(parents=True, exist_ok=True)
    Stamp("abc", **stamp).write(releases.folder / name)
    return name


def test_pruning_keeps_the_linked_and_the_newest_and_only_their_libraries(tmp_path):
    releases = Releases(tmp_path)
    names = [add_release(releases, libraries=libraries) for libraries in "abbcd"]
    releases.point("previous", names[2])
    releases.point("current", names[0])
    releases.point("good", names[0])

    releases.prune(keep=3)
    releases.remove(names[0])

    assert releases.names() == [names[0], names[2], names[4]]
    assert sorted(path.name for path in releases.libraries.iterdir()) == ["a", "b", "d"]


@pytest.mark.parametrize(
    ("running", "configured_then", "configured_now", "followed"),
    [
        pytest.param("dev", "", "", "dev", id="a chosen branch is followed"),
        pytest.param("dev", "main", "main", "dev", id="also against the config"),
        pytest.param("dev", "main", "stable", "stable", id="until the config changes"),
        pytest.param("", "", "", "", id="else the remote decides"),
    ],
)
def test_the_branch_to_follow(tmp_path, running, configured_then, configured_now, followed):
    releases = Releases(tmp_path)
    releases.point("current", add_release(releases, branch=running, configured_branch=configured_then))

    assert Source(releases, "").branch_to_follow(Config(update={"branch": configured_now})) == followed


def test_credentials_replace_the_config_unless_empty(tmp_path, monkeypatch):
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    (tmp_path / "update_remote").write_text("https://me:hunter22@git.example/a.git\n")
    (tmp_path / "deploy_key").touch()
    source, config = Source(Releases(tmp_path), ""), Config(update={"remote": "/elsewhere"})

    assert source.remote(config).url == "https://me:hunter22@git.example/a.git"
    assert source.remote(config).deploy_key is None
    assert source.redact("denied: hunter22", config) == "denied: [secret]"


def test_no_part_of_a_secret_survives_the_cut_of_a_log(tmp_path):
    config = Config(token_vk="Q" * 80, update={"remote": "https://me:Z%2FZZZZZ@git.example/a.git"})
    reports = Reports(config, Source(Releases(tmp_path), ""))
    secrets = f"{'Q' * 80} Z/ZZZZZ https://user:WWW@index.example/simple "

    for padding in range(MAX_LOG_CHARACTERS - 150, MAX_LOG_CHARACTERS, 7):
        end = reports.log_end(secrets + "." * padding, 10)
        assert len(end) <= MAX_LOG_CHARACTERS
        assert not set(end) & set("QZW")


def test_pins_are_read_as_pip_tools_write_them(tmp_path):
    text = "\ufeff# a\r\n--no-binary x\r\na-b==1 \\\r\n  --hash=sha256:00\r\n"
    text += "\r\nc[d]==2 ; os_name == 'nt'  # via\r\n"
    (tmp_path / "pins").write_text(text)

    assert list(map(str, read_pins(tmp_path / "pins"))) == ["a-b==1", 'c[d]==2; os_name == "nt"']


@given(st.text("ab1.=<;[]-#\\ \n'@", max_size=30))
def test_any_pins_file_is_read_or_refused_clearly(tmp_path_factory, text):
    path = tmp_path_factory.getbasetemp() / "pins"
    path.write_text(text)
    try:
        assert all(pin.name in text for pin in read_pins(path))
    except GatewayError as error:
        assert "NAME==VERSION" in str(error)


def test_only_the_extras_that_are_installed_carry_over(tmp_path):
    (tmp_path / "pyproject.toml").write_text(
        '[project]\nversion = "1"\ndependencies = ["rich"]\n'
        '[project.optional-dependencies]\nhad = ["pytest"]\nlacked = ["httpx", "no-such-thing"]\n'
    )

    assert [each.name for each in Project.from_source(tmp_path).needs()] == ["rich", "pytest"]


def test_unit_states_are_read_from_systemctl():
    started = int((time.monotonic() - 5) * 1e6)
    unit = (
        "MainPID={}\nExecMainStartTimestampMonotonic={}\nId=gateway-{}.service\nActiveState={}\nSubState={}\n"
    )
    units = [
        (7, started, "vk_bridge", "active", "running"),
        (0, started, "web", "activating", "auto-restart"),
        (0, 0, "toolrunner", "inactive", "dead"),
    ]

    states = parse_unit_states("\n".join(unit.format(*each) for each in units))

    assert {name: (state.phase, state.pid) for name, state in states.items()} == {
        "vk_bridge": ("running", 7),
        "web": ("waiting", 0),
        "toolrunner": ("stopped", 0),
    }
    assert states["vk_bridge"].uptime >= 5


def test_both_languages_fill_in_the_same_values():
    groups = [each.values() if isinstance(each, dict) else [each] for each in vars(texts).values()]
    for text in (each for group in groups for each in group if isinstance(each, Text)):
        assert set(re.findall(r"{\w+}", text.en)) == set(re.findall(r"{\w+}", text.ru)), text.en
