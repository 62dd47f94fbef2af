"""The built-in tools' names, and the other names that configs and models use for them."""

SHELL = "shell_execute"
EDITING_TOOLS = ("file_write", "edit", "apply_patch")
READING_TOOLS = frozenset({"file_read", "file_list", "glob", "search_code", "search_notes"})
PATH_ARGUMENTS = (
    *("path", "file_path", "filePath", "filepath", "filename", "file_name", "file"),
    *("directory", "dir", "dir_path", "folder"),
)

_ALIASES = {
    "file_read": ("read", "read_file"),
    "file_write": ("write", "write_file"),
    "file_list": ("list_dir", "dir_list", "list_files"),
    "edit": ("edit_file",),
    "apply_patch": ("patch_apply",),
    SHELL: ("bash", "shell"),
    "glob": ("find_files",),
    "search_code": ("grep", "grep_search"),
    "search_notes": (),
    "web_fetch": ("webfetch", "fetch"),
    "web_search": ("websearch", "search"),
    "calc": ("calculate",),
    "time_get": (),
    "grant_access": (),
    "send_file": ("send-files", "send_files"),
    "skill": (),
    "task": ("subagent",),
    "question": (),
    "todo": ("todowrite", "todoread"),
    "review_approve": (),
    "review_revise": ("review_reject",),
    "undo": (),
    "remember": (),
    "search_history": (),
    "night": (),
    "schedule": (),
    "remind": ("reminder", "set_reminder"),
    "watch": (),
    "jobs": (),
    "create_agent_package": (),
}
_CANONICAL = {alias: name for name, aliases in _ALIASES.items() for alias in (name, *aliases)}

BUILTIN_TOOLS = tuple(_ALIASES)


def canonical_tool(name: str) -> str:
    """Resolve an alias, in any letter case. Other names, such as MCP tools', come back unchanged."""
    return _CANONICAL.get(name.lower(), name)


MORE_TO_READ = "Next: offset="
"""In the last line of a read that gave only a part of its file."""
