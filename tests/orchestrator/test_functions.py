"""Finding functions, so that a small model can be shown one and write it anew."""

import pytest

from gateway.orchestrator.agent.rewrites.functions import functions_in


@pytest.mark.parametrize(
    "function",
    [
        "def f(a):\n    def inner():\n        pass\n\n    return inner",
        "async def f(\n    a,\n) -> int:\n    return a",
        'def f():\n    return """\nflush left\n"""',
        "export async function f(a) {\n  if (a) {\n    return 1;\n  }\n}",
        "func (s *Shop) f(a int) int {\n\treturn a\n}",
        "    pub fn f<T>(a: T) -> T {\n        a\n    }",
    ],
)
def test_a_function_is_found_whole_and_with_nothing_around_it(function):
    (found,) = functions_in(f"BEFORE = 1\n\n{function}\n\n\nAFTER = 2\n")

    assert (found.name, found.text, found.lines[0]) == ("f", function, 3)
