import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.toolrunner.sandbox.ssh_rules import lent_call

FETCH = "git@host \"git-upload-pack 'team/repo.git'\""


@pytest.mark.parametrize(
    ("call", "command_line", "lent"),
    [
        (f"-o SendEnv=GIT_PROTOCOL -p 2222 {FETCH}", "git pull", True),
        (f"-i ~/.ssh/work -o 'IdentitiesOnly yes' {FETCH}", "git fetch && make", True),
        (f"-F {Path.home()}/.ssh/config {FETCH}", "git pull", True),
        ("git@host \"git-receive-pack 'repo'\"", "git push origin main", True),
        ("pi uptime -p", "ssh pi uptime -p", True),
        ("-x -oForwardAgent=no -oRequestTTY=no -l me -s -- pi sftp", "scp a.txt me@pi:", True),
        ("git@host \"git-receive-pack 'repo'\"", "git pull", False),
        ("host id", "git pull ssh://host/repo && make", False),
        ("localhost id", "ssh pi uptime && make", False),
        ("host \"git-upload-pack 'a'; id; 'b'\"", "git pull", False),
        (f"-o ProxyCommand=id {FETCH}", "git pull", False),
        ("pi -oKnownHostsCommand=id", "ssh pi", False),
        (f"-F ./config {FETCH}", "git pull", False),
        (f"-F {Path.home()}/.ssh/id_ed25519 {FETCH}", "git pull", False),
        (f"-F {Path.home()}/.ssh/../work/config {FETCH}", "git pull", False),
        (f"-l '$(id)' {FETCH}", "git pull", False),
        ("'a$(id)' \"git-upload-pack 'a'\"", "git pull", False),
        ("-A pi", "ssh -A pi", False),
        ("-L 1:pi:1 pi", "ssh -L 1:pi:1 pi", False),
        ("-V", "ssh -V", False),
    ],
)
def test_keys_are_lent_only_for_what_the_command_line_asks(call, command_line, lent):
    assert (lent_call(shlex.split(call), command_line) is not None) == lent


WORDS = ["-o", "-i", "-F", "-p", "-l", "-", "--", "", "pi", "-oProxyCommand=id", "ProxyCommand id", "User=me"]


@given(st.lists(st.sampled_from(WORDS) | st.text(max_size=6), max_size=7))
def test_no_arguments_smuggle_in_an_option(arguments):
    call = lent_call(arguments, "ssh pi ls")
    lent = call.arguments if call else ["--"]

    for option in lent[: lent.index("--")]:
        assert option.startswith("-") and option not in ("-o", "-i", "-F", "-p", "-l")
        assert not option.lower().startswith("-oproxy")
