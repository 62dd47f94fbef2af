"""What must hold for every command, and agreement with bash on what words mean."""

import subprocess
from os.path import normpath

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from gateway.toolrunner.shell_policy.disk import Disk
from gateway.toolrunner.shell_policy.limits import Budget
from gateway.toolrunner.shell_policy.programs.table import table
from gateway.toolrunner.shell_policy.subcommand import Trait
from gateway.toolrunner.shell_policy.tracing.scan import scan
from gateway.toolrunner.shell_policy.unknowns import UNKNOWN

HARMLESS = [
    "ls",
    "cat a.txt",
    "echo 'a; b' > b.txt",
    'grep "#" a.txt',
    "make",
    "cat <<'E'\n'$(x)\nE\nls",
    "X=1",
]
OUTSIDE_WRITES = [
    "echo x > /etc/x",
    "touch ../x",
    "cp a.txt out/",
    "sed -i s/a/b/ ~/.profile",
    "tee {root}/outside/x",
    "rm -rf ../proj-evil",
]
DENIED = ["git push", "git -C sub push origin", "A=1 nice /usr/bin/git 'push'"]

# `@` is the command under test, `%` a harmless one.
SURROUNDINGS = [
    *(f"% {operator} @" for operator in ("&&", "||", ";", "|", "&", "|&", "\n")),
    *(f"@ {operator} %" for operator in ("&&", "||", ";", "|", "&", "\n")),
    *("( @\n)", "{ @\n}", "{ ! { @\n}; }", "{ time { @\n}; }", "% # it's\n@", "% && \\\n @"),
    *("echo $( @\n)", 'echo "a $( @\n) b"', "echo 'a'$( @\n)'b'", "cat <( @\n)", "ls > >( @\n)"),
    *("Y=$( @\n) ls", "echo ${Y:-$( @\n)}", "echo $(( $( @\n) ))", "Y=($( @\n))", "cat <<< $( @\n)"),
    *("[[ -n $( @\n) ]]", "cd $( @\n)", "for y in $( @\n); do %\ndone", "cat <<'D'\n'\nD\n@"),
    *("if @\nthen %\nfi", "if %\nthen %\nelse @\nfi", "while @\ndo %\ndone", "until %\ndo @\ndone"),
    *("for y in a b; do @\ndone", "case a in b) %\n;; *) @\n;; esac", "f() { @\n}", "exit\n@"),
    "if %\nthen %\nelif %\nthen %\nelif %\nthen @\nelse %\nfi",
]
QUOTED_SURROUNDINGS = ["bash -c @", "eval @", "find src -exec bash -c @ \\;", "ls | xargs bash -c @"]


@st.composite
def buried(draw, commands):
    text = draw(st.sampled_from(commands))
    for template in draw(st.lists(st.sampled_from(SURROUNDINGS + QUOTED_SURROUNDINGS), max_size=4)):
        if template in QUOTED_SURROUNDINGS:
            text = "'" + text.replace("'", "'\\''") + "'"
        text = template.replace("%", draw(st.sampled_from(HARMLESS))).replace("@", text)
    return text


@settings(max_examples=300)
@given(command=buried(OUTSIDE_WRITES), flag=st.booleans(), sandboxed=st.booleans())
def test_an_outside_write_anywhere_is_never_allowed(world, command, flag, sandboxed):
    verdict = world.judge(command, skip_without_paths=flag, sandboxed=sandboxed, rules=[("echo *", "allow")])

    assert verdict.decision == "ask"


@settings(max_examples=300)
@given(command=buried(DENIED))
def test_a_denied_command_anywhere_denies(world, command):
    assert world.judge(command, bash="allow", rules=[("git push *", "deny")]).decision == "deny"


def test_every_surrounding_is_understood(world):
    """Otherwise the two tests above could pass by asking about everything."""
    needs_output = ("echo $(( $( @\n) ))", "cd $( @\n)")
    commands = [
        each.replace("%", "ls").replace("@", "make") for each in SURROUNDINGS if each not in needs_output
    ]

    assert [command for command in commands if world.judge(command).decision != "allow"] == []


FRAGMENTS = [
    *"'\"`\\\n\t\r\0 ;&|<>(){}[]$#!*?~=,/-.\ud800я",
    *("$(", "${", "$((", "))", "<<", "<<<", "[[ ", " ]]", ";;", "&&", "$'", "..", "2>&", "x", "E\n", "X="),
    *(f"{word} " for word in "if then else fi for in do done while case esac function time".split()),  # noqa: SIM905
]


@settings(max_examples=600)
@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=2), max_size=20).map("".join))
@example(text="~\0")
def test_no_text_crashes(world, text):
    assert world.judge(text, rules=[("x *", "deny")]).reason("en").isprintable()


@settings(max_examples=600)
@given(st.data())
def test_no_arguments_crash(world, data):
    name = data.draw(st.sampled_from(sorted(table())))
    pieces = [*table()[name].options, "", "-", "--", "''", "$X", "{}", "\\;", "a.txt", "sub", "a:b", "=", "~"]
    words = data.draw(st.lists(st.sampled_from(pieces), max_size=5))

    assert world.judge(" ".join([name, *words]), unattended=True).reason("ru").isprintable()


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("$(" * 5000 + ")" * 5000, id="substitutions"),
        pytest.param("( " * 5000 + "ls" + " )" * 5000, id="subshells"),
        pytest.param("echo " + "${x:-" * 5000 + "}" * 5000, id="defaults"),
        pytest.param("env " * 5000 + "ls", id="wrappers"),
        pytest.param("echo " + "{a,b}" * 60, id="braces"),
        pytest.param("X=aa; " + "X=$X$X; " * 60 + "ls", id="doubling"),
        pytest.param("".join(f"v{number}=1 || " for number in range(250)) + "ls", id="variables"),
        pytest.param("X='eval $X $X'; eval $X", id="self-evaluation"),
        pytest.param("for i in {1..99}; do " * 6 + "ls" + "; done" * 6, id="loops"),
        pytest.param("ls " + "a" * 2_000_000, id="length"),
    ],
)
def test_past_the_limits_it_asks(world, command):
    assert world.judge(command, skip_without_paths=True).decision == "ask"


WORD_PIECES = [
    *("a", "src", "/", ".", "..", "*", "?", "[a-s]", "[!a]", "{", "}", ",", "{a,b}", "{1..3}", "~", "=", ":"),
    *("'", '"', "\\", " ", "' '", "$V", "${V}", '"$V"', "$E", "${V%.*}", "${V#*a}", "$'\\x41'", "$", "\\\n"),
]


@settings(max_examples=250)
@given(st.lists(st.sampled_from(WORD_PIECES), min_size=1, max_size=6).map("".join))
def test_words_expand_as_in_bash(world, words):
    """The one command that is run here is bash's printf, on words with no operator or substitution."""
    script = f"V='a.b s*'; E=; printf '%s\\0' start ./{words} {words.lstrip('/.')}"
    assume("\\\\\n" not in words)  # An escaped backslash leaves a line break, which starts another command.
    *_, found = scan(script, str(world.cwd), str(world.home), Disk(Budget()))
    if Trait.UNKNOWN in found.traits or any(UNKNOWN in word for word in found.argv) or "$$" in words:
        return
    environment = {"HOME": str(world.home), "LC_ALL": "C"}
    printed = subprocess.run(["/bin/bash", "-c", script], cwd=world.cwd, env=environment, capture_output=True)

    # Globs may match more here than in bash, never less.
    real = printed.stdout.decode().split("\0")[:-1]
    if any(sign in script[len("V='a.b s*'") :] for sign in ("*", "?", "[", "$V", "${V")):
        assert {normpath(word) for word in real if not set(word) & set("*?[")} <= set(
            map(normpath, found.argv)
        )
    else:
        assert found.argv[2:] == real
