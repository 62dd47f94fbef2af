"""The ways in which a model request fails, by what can be done about each."""


class ModelError(Exception):
    kind = "rejected"


class ModelAwayError(ModelError):
    """Down or still loading: wait, however long it takes."""

    kind = "away"

    def __init__(self, *, loading: bool) -> None:
        super().__init__("loading" if loading else "unreachable")
        self.loading = loading


class ModelFaultError(ModelError):
    """A server error or a broken stream: worth a few more tries."""

    kind = "fault"


class SharedContextError(ModelFaultError):
    """Parallel requests filled a context that they share: retry alone."""


class ModelKeyError(ModelError):
    kind = "key"


class ContextOverflowError(ModelError):
    """The prompt does not fit: compact it."""

    kind = "overflow"

    def __init__(self, prompt_tokens: int) -> None:
        super().__init__("the prompt is longer than the context")
        self.prompt_tokens = prompt_tokens


def error_from(status: int, body: object) -> ModelError:
    """Read llama-server's `{"error": {...}}`, from a response or from the middle of a stream."""
    error = body.get("error") if isinstance(body, dict) else None
    details = error if isinstance(error, dict) else {"message": error}
    message = str(details.get("message") or f"HTTP {status}")[:300]
    if details.get("type") == "exceed_context_size_error":
        return ContextOverflowError(int(details.get("n_prompt_tokens") or 0))
    if status in (502, 503, 504):
        return ModelAwayError(loading="Loading" in message)
    if status in (401, 403):
        return ModelKeyError(message)
    if "Context size has been exceeded" in message:
        return SharedContextError(message)
    return ModelError(message) if 400 <= status < 500 and status != 429 else ModelFaultError(message)
