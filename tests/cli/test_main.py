import pytest

from gateway.cli.main import main


@pytest.mark.parametrize(
    ("arguments", "status", "said"),
    [
        (["--config", "run", "reload"], 1, "/run "),
        (["reload", "--config", "run"], 1, "/run "),
        (["chat", "hello"], 2, "usage: gateway chat"),
        (["scenario", "x" * 300], 1, "File name too long"),
    ],
)
def test_a_mistake_gets_a_message_and_no_traceback(arguments, status, said, monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sys.argv", ["gateway", *arguments])
    with pytest.raises(SystemExit) as ending:
        main()
    assert ending.value.code == status and said in capsys.readouterr().err
