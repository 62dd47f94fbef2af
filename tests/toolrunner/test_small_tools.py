import json
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gateway.toolrunner.base.output import Cap, keep_ends, keep_start
from gateway.toolrunner.base.tool import ToolError
from gateway.toolrunner.small_tools.calc import calculate
from gateway.v1.toolrunner_pb2 import ListToolsRequest


def test_the_tools_fit_the_prompt_budget(client):
    offered = [
        {
            "type": "function",
            "function": {
                "name": each.name,
                "description": each.description,
                "parameters": json.loads(each.parameters_json),
            },
        }
        for each in client.stub.ListTools(ListToolsRequest()).tools
        if each.name != "skill"
    ]
    assert [each["function"]["name"] for each in offered] == [
        *("file_read", "file_write", "file_list", "edit", "apply_patch", "shell_execute", "glob"),
        *(
            "search_code",
            "search_notes",
            "web_fetch",
            "web_search",
            "calc",
            "time_get",
            "grant_access",
            "send_file",
        ),
    ]
    assert len(json.dumps(offered, separators=(",", ":")).encode()) <= 3700


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("2^10 - 2*3^2", "1006"),
        ("0.1 + 0.2", "0.3"),
        (" 6 × 7 ÷ 2 =", "21"),
        ("2**100", "1267650600228229401496703205376"),
        ("round(math.sqrt(2) * pi, 2)", "4.44"),
        ("factorial(20) % 1000003", str(2432902008176640000 % 1000003)),
        ("round(5, -10**9)", "0"),
    ],
)
def test_calc(client, expression, value):
    assert client.ok("calc", expression=expression) == value


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        *[(each, "too large") for each in ("9**9**9", "factorial(10**9)", "1e308*10", "2^9000*2^9000")],
        *[(each, "Use only") for each in ("__import__('os')", "(1).to_bytes(9)", "'a'*9", "[0]*9", "1<<9")],
        *[(each, "Use only") for each in ("1,5+2", "", "sqrt", "x+1", "(" * 400, "-" * 999 + "1", "max()")],
        ("1/0", "zero"),
        ("(-1)^0.5", "real number"),
        ("1+" * 600, "Wrong arguments"),
    ],
    ids=lambda value: value[:20],
)
def test_calc_runs_no_code_and_cannot_hang(client, expression, cause):
    assert cause in client.error("calc", expression=expression)


@given(st.lists(st.sampled_from([*"9^*-/(),.e%", "99", "comb(", "round(", "pow(", "gcd("]), max_size=15))
def test_any_expression_gives_a_number_or_advice(pieces):
    with suppress(ToolError):
        assert calculate("".join(pieces))[-1].isdigit()


def test_time_get(client):
    before = datetime.now(UTC).replace(microsecond=0)
    moment, _, zone = client.ok("time_get").split(", ")
    assert before <= datetime.fromisoformat(moment) <= datetime.now(UTC)
    assert zone == "UTC"


@given(st.text("aя😀\n", max_size=60), st.integers(1, 30), st.integers(250, 700), st.integers(4, 30))
def test_output_is_cut_within_the_cap_between_characters(piece, repeats, max_bytes, max_lines):
    text, cap = piece * repeats, Cap(max_bytes, max_lines)
    start, ends = keep_start(text, cap, "More."), keep_ends(text, cap, "More.")
    assert cap.fits(start) and cap.fits(ends)
    assert (start == text) == (ends == text) == cap.fits(text)
    assert text.startswith(start.removesuffix("\n[Output cut. More.]"))
    first, _, last = ends.partition("\n[Middle cut. More.]\n")
    assert text.startswith(first) and text.endswith(last)
