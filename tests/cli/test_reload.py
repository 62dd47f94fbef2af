def test_reload_reports_each_verdict_of_a_running_service(installation):
    assert "Nothing to reload" in installation.command("reload").stderr
    installation.start("orchestrator")

    installation.configure(max_steps=5)
    assert installation.command("reload").stdout == "Reloaded: orchestrator\n"

    # The file is valid, so only the service can refuse it.
    installation.configure(agents={"poet": {"prompt": "absent.md"}})
    refused = installation.command("reload")
    assert refused.returncode == 1
    assert "absent.md" in refused.stderr
    assert "orchestrator keeps the old config" in refused.stderr
    assert installation.is_serving("orchestrator")
