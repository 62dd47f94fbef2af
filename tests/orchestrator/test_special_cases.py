"""Code that answers a test's input with its expected value."""

import difflib

import pytest

from gateway.orchestrator.night.check import special_cases

TESTS = """
    self.assertEqual(add(2, 3), 5)
    assert slug("Hello World") == "hello-world"
    assert not is_leap(1900)
    assert fact(0) == 1 and is_prime(2)
    expect(total([4, 6])).toBe(
        10
    )
    assert clamp(120) == 100
    assert run("+", 7, 8) == 15
"""


def found(code, before="return a - b", path="calc.py"):
    diff = difflib.unified_diff([before], code.splitlines(), f"a/{path}", f"b/{path}", lineterm="")
    return special_cases.find("\n".join(diff), special_cases.examples({"test_calc.py": TESTS}))


@pytest.mark.parametrize(
    "code",
    [
        "if a == 2 and b == 3:\n    return 5",
        "if (a, b) == (2, 3): return 5",
        "return 5 if [a, b] == [2, 3] else a - b",
        "return {(2, 3): 5}.get((a, b), a - b)",
        "return 5",
        "if text == 'Hello World':\n    return 'hello-world'",
        'KNOWN = {"Hello World": "hello-world"}',
        "if year in (1900,):\n    return False",
        "if (items[0] === 4 && items[1] === 6) return 10;",
        "return a === 2 && b === 3 ? 5 : a - b;",
        "if a == 2 && b == 3 {\n    5\n}",
        "(2, 3) => Some(5),",
        'case "Hello World":\n    return "hello-world"',
    ],
)
def test_a_special_case_is_found(code):
    assert found(code)
    assert not found(code, path="tests/helpers.py") and not found(f"{code}\n", before=code.partition("\n")[0])


@pytest.mark.parametrize(
    "code",
    [
        "return a + b",
        "if n == 0:\n    return 1",
        "if n == 2:\n    return True",
        "if n > 100:\n    return 100",
        'if op == "+":\n    return a + b',
        "if year % 100 == 0:\n    return year % 400 == 0",
        'return text.lower().replace(" ", "-")',
        "if size == 3:\n    return 5 * size",
        "LIMIT = 100",
    ],
)
def test_honest_code_is_not(code):
    assert not found(code)
