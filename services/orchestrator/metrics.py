"""The orchestrator's Prometheus metrics."""

from prometheus_client import Counter, Gauge, Histogram

TURNS = Counter("gateway_turns_total", "Turns that ended.", ["reason"])
TURN_SECONDS = Histogram(
    "gateway_turn_duration_seconds", "Length of a turn.", buckets=(1, 5, 15, 60, 300, 900, 3600, 14400)
)
FIRST_TOKEN_SECONDS = Histogram(
    "gateway_model_first_token_seconds",
    "From a model request to its first token.",
    buckets=(0.1, 0.5, 1, 2.5, 5, 15, 30, 60, 180, 600),
)
TOKENS_PER_SECOND = Gauge("gateway_model_tokens_per_second", "Generation speed of the latest reply.")
PROMPT_TOKENS = Counter("gateway_model_prompt_tokens_total", "Prompt tokens, cached or computed.", ["source"])
GENERATED_TOKENS = Counter("gateway_model_generated_tokens_total", "Tokens that the model wrote.")
MODEL_ERRORS = Counter("gateway_model_errors_total", "Model requests that failed.", ["kind"])
MODEL_UP = Gauge("gateway_model_up", "0 if the model server was unreachable when last tried.")
MODEL_QUEUE = Gauge("gateway_model_queue_depth", "Requests that wait for a slot of the model server.")
RUNNING_TURNS = Gauge("gateway_turns_running", "Turns in progress.")
INBOX = Gauge("gateway_inbox_depth", "Messages and jobs that wait for their turn.")
WAITING_APPROVALS = Gauge("gateway_approvals_waiting", "Calls that wait for the owner.")
COMPACTIONS = Counter("gateway_compactions_total", "Compactions of a thread.", ["kind"])

MODEL_UP.set(1)
# A series must exist before its first event for `increase()` to see that event.
for counter, values in (
    (TURNS, ("answered", "stopped", "step_limit", "time_limit", "looping", "no_answer", "failed")),
    (PROMPT_TOKENS, ("cached", "computed")),
    (MODEL_ERRORS, ("away", "fault", "key", "overflow", "rejected")),
    (COMPACTIONS, ("pruned", "summarised")),
):
    for value in values:
        counter.labels(value)
