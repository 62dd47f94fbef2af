"""The receipt comes from the records, whatever the answer says."""

import pytest

from tests.fakes.llama import calls


@pytest.mark.parametrize(
    ("step", "answer", "receipt"),
    [
        (calls("bash", command="ls"), "Done.", "No file changed."),
        (calls("bash", command="python3 -c pass"), "Alles erledigt.", "No file changed."),
        (calls("file_read", path="car.txt"), "Your tyres were changed in April", ""),
        (calls("bash", command="touch __pycache__/b.pyc"), "Done.", ""),
    ],
    ids=["looks", "script", "reads", "cache"],
)
def test_no_file_changed_is_said_when_one_could_have_and_it_is_known(
    stack, chat, llama, work, step, answer, receipt
):
    stack.reload(nudges=False)
    (work / "car.txt").write_text("April: tyres")
    (work / "__pycache__").mkdir()
    llama.script(step, answer)

    assert chat.ask("Go").display.receipt == receipt
