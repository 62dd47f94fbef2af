"""A day of looking after a home server from a phone, with the default config."""

from functools import reduce
from operator import add

from tests.end_to_end.home import running_home
from tests.fakes.llama import calls
from tests.toolrunner.files.documents.samples import pdf

BUILD = "until [ -e go ]; do sleep 0.05; done; echo 12 pages built"


def test_an_owners_day_takes_no_taps(tmp_path):
    with running_home(tmp_path) as home:
        vk, llama = home.vk, home.llama
        blog, shop = tmp_path / "blog", tmp_path / "shop"
        for project in (blog, shop):
            project.mkdir()
            (project / "README").write_text(f"This is the {project.name}.")
        (blog / "build.sh").write_text(BUILD)
        (blog / "backup.status").write_text("running\n")
        vk.ask(f"/newsession {blog}", "New conversation")

        looks = ("uptime", "free -h", "df -h", "ps aux")
        llama.script(reduce(add, (calls("shell_execute", command=each) for each in looks)), "All is well.")
        vk.ask("How is the server doing?", "All is well.")
        assert "load average" in str(llama.requests[-1]) and "%MEM" in home.prompt()
        assert "serve orchestrator" not in home.prompt()

        llama.script(calls("watch", command="cat backup.status", every="10 seconds"), "I am watching it.")
        vk.ask("Tell me when the backup's status changes", "I am watching it.")
        (blog / "backup.status").write_text("finished\n")

        llama.script(
            calls("shell_execute", command="bash build.sh", background=True), "The build is running."
        )
        vk.ask("Build the blog", "The build is running.")
        vk.ask("/remind 1s Call the plumber", "⏰ Call the plumber")
        llama.script("It is still building.")
        vk.ask("/btw How is the build?", "It is still building.")
        assert "build.sh" in home.prompt()
        llama.script("The blog is built.")
        (blog / "go").touch()
        vk.wait_for("The blog is built.")
        assert "12 pages built" in home.prompt() and "How is the build" not in str(llama.requests[-1])

        vk.ask(f"/newsession {shop}", "New conversation")
        llama.script(calls("file_read", path="bill.pdf"), "It is 42.")
        vk.ask("What is the total?", "It is 42.", attachments=[vk.document("bill.pdf", pdf("Total 42"))])
        assert "Total 42" in home.prompt()
        llama.script(calls("file_read", path="README"), "A shop.")
        vk.ask("What is this project?", "A shop.")
        assert home.prompt() == "This is the shop."
        assert "+ finished" in vk.wait_for("changed.").text

        vk.ask("/resume 1", "Back to")
        llama.script(calls("file_read", path="README"), "The blog again.")
        vk.ask("And this one?", "The blog again.")
        assert home.prompt() == "This is the blog." and "12 pages built" in str(llama.requests[-1])

        assert home.count("+ finished") == home.count("⏰") == 1 and not llama.replies
        assert not [message for message in vk.sent() if "Allow" in message.labels]
