"""Reads the requests that the stand-in model recorded."""


def last_said(request):
    return request["messages"][-1]["content"]


def tool_names(request):
    return [tool["function"]["name"] for tool in request.get("tools", [])]


def system_prompt(request):
    return request["messages"][0]["content"]


def extends(earlier, later):
    """Whether one raw request repeats the other, byte for byte, before adding messages."""
    return later.startswith(earlier.removesuffix(b"]}")) and len(later) > len(earlier)
