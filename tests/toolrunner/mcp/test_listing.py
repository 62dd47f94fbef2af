import json

from gateway.toolrunner.mcp.listing import Listed, specs


def listed(name, **parameters):
    return Listed(name=name, description="", parameters=parameters, only_reads=False)


def test_names_are_safe_distinct_and_never_a_builtins():
    servers = {"web": [listed("search"), listed("a.b"), listed("a b")], "read": [listed("file")]}

    assert [spec.name for spec, _ in specs(servers)] == [
        "read_file_2",
        "web_a_b",
        "web_a_b_2",
        "web_search_2",
    ]


def test_titles_are_dropped_but_an_argument_named_title_is_not():
    title = {"title": "Title", "anyOf": [{"title": "Text", "type": "string"}]}
    tool = listed("new", title="New", properties={"title": title})

    ((spec, _),) = specs({"issues": [tool]})

    assert json.loads(spec.parameters_json) == {
        "type": "object",
        "properties": {"title": {"anyOf": [{"type": "string"}]}},
    }


def test_one_server_s_schemas_cannot_crowd_out_another_s():
    members = {str(number): {"description": "long " * 1000} for number in range(100)}
    servers = {
        "big": [listed(str(number), properties=members) for number in range(50)],
        "small": [listed("a")],
    }

    offered = [spec for spec, _ in specs(servers)]

    assert offered[-1].name == "small_a" and sum(each.ByteSize() for each in offered) < 510_000
