"""Chooses how a model makes its calls, and says why in the same words for `/status`, `doctor` and `init`."""

from gateway.common.config import Config
from gateway.common.language import Language, Text
from gateway.orchestrator.model.server import ModelInfo

_NATIVE = Text("Tool calls: native, since {why}", "Вызовы инструментов: нативные, так как {why}")
_GUIDED = Text("Tool calls: guided, since {why}", "Вызовы инструментов: по схеме (guided), так как {why}")
_CHOSEN = Text("the config says so", "так указано в настройках")
_HAS_TOOLS = Text("the chat template supports tools", "шаблон чата поддерживает инструменты")
_NO_TOOLS = Text("the chat template has no tool support", "шаблон чата не поддерживает инструменты")
_SMALL = Text("the model is small ({billions:.1f}B)", "модель небольшая ({billions:.1f}B)")

_FEWEST_PARAMETERS = 3_500_000_000  # Models of 4B and more are trained to call tools well.


def is_guided(config: Config, info: ModelInfo) -> bool:
    if config.tool_mode != "auto":
        return config.tool_mode == "guided"
    return not info.supports_tools or 0 < info.parameters < _FEWEST_PARAMETERS


def compares(config: Config, info: ModelInfo) -> bool:
    return is_guided(config, info) if config.compare == "auto" else config.compare == "on"


def describe_tool_mode(config: Config, info: ModelInfo, language: Language) -> str:
    guided = is_guided(config, info)
    if config.tool_mode != "auto":
        why = _CHOSEN
    elif not info.supports_tools:
        why = _NO_TOOLS
    else:
        why = _SMALL if guided else _HAS_TOOLS
    return (_GUIDED if guided else _NATIVE)(language, why=why(language, billions=info.parameters / 1e9))


def can_act(config: Config, info: ModelInfo) -> bool:
    """False only if native calls are forced on a template that has none."""
    return info.supports_tools or is_guided(config, info)
