"""`gateway init`: writes a config from the owner's answers, and keeps the keys that it does not ask about."""

import argparse
import getpass
import json
import os
import sys
from datetime import datetime
from pathlib import Path
from typing import Any

from prompt_toolkit import prompt
from pydantic import ValidationError
from rich.filesize import decimal

from gateway.cli import init_texts as texts
from gateway.cli.checks import obstacle_to_writing
from gateway.cli.installation import layout
from gateway.cli.model_server import NO_TOOLS, USE_TOOL_TEMPLATE, ModelServer, ServerError
from gateway.cli.output import command_line, printable
from gateway.common.config import Config, ModelConfig
from gateway.common.config_file import find_config, load_config, read_json_object
from gateway.common.errors import GatewayError
from gateway.common.files import write_atomically
from gateway.common.language import Language, Text
from gateway.common.zones import zone_named
from gateway.local_model.catalog import Memory, model_for
from gateway.orchestrator.agent.tool_mode import can_act, describe_tool_mode
from gateway.vk_bridge.onboarding.pairing import new_code
from gateway.vk_bridge.onboarding.setup import check_community, wait_for_owner
from gateway.vk_bridge.vk.errors import KeyRejectedError, VkError

_LANGUAGES: dict[str, Language] = {"en": "en", "ан": "en", "ru": "ru", "ру": "ru"}  # By the first letters.
_YES_OR_NO = dict.fromkeys(["y", "yes", "д", "да"], True) | dict.fromkeys(["n", "no", "н", "нет"], False)
_LOOPBACK = ("127.0.0.1", "localhost", "::1")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Run it again at any time: present values are the defaults, and other keys are kept."


def run(args: argparse.Namespace) -> int:
    path = find_config(args.config)
    config = load_config(path) if path.is_file() else Config()
    if obstacle := obstacle_to_writing(path.resolve().parent):
        raise GatewayError(texts.READ_ONLY(config.language, path=obstacle))
    if path.is_dir():
        raise GatewayError(texts.IS_A_FOLDER(config.language, path=path))
    interview = _Interview(config, read_json_object(path))
    try:
        interview.conduct(path)
    except EOFError:
        raise GatewayError(texts.INPUT_ENDED(interview.language)) from None
    try:
        _save(path.resolve(), interview.settings)
    except OSError as error:
        raise GatewayError(texts.CANNOT_WRITE(interview.language, path=path, cause=error.strerror)) from None
    saved = load_config(path)
    commands = {"run": command_line(saved, "run", "--chat"), "doctor": command_line(saved, "doctor")}
    done = texts.DONE_INSTALLED if path == layout.CONFIG else texts.DONE
    print("\n" + done(interview.language, path=path, **commands))
    return 0


def _save(path: Path, settings: dict[str, Any]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
    old = path.stat() if path.exists() else None
    # An installed config holds no secret, and the services' accounts must go on reading it.
    has_secret = any(settings.get(key) for key in ("token_vk", "llama_api_key"))
    mode = old.st_mode & 0o777 if old and settings.get("socket_dir") and not has_secret else 0o600
    write_atomically(path, (json.dumps(settings, indent=2, ensure_ascii=False) + "\n").encode(), mode)
    if old and os.geteuid() == 0:
        os.chown(path, old.st_uid, old.st_gid)


class _Interview:
    def __init__(self, config: Config, settings: dict[str, Any]) -> None:
        self._config = config
        self.settings = settings
        self.language: Language = config.language

    def conduct(self, path: Path) -> None:
        while (answer := _ask(texts.LANGUAGE, self.language).lower()[:2]) not in _LANGUAGES:
            print(texts.EN_OR_RU)
        self.settings["language"] = self.language = _LANGUAGES[answer]
        self._say(texts.INTRO, path=path)
        steps = (
            (texts.VK_STEPS, self._vk),
            (texts.MODEL, self._model),
            (texts.WORK, self._work),
            (texts.PAGE, self._page),
            (texts.TIME, self._zone),
        )
        for heading, step in steps:
            print("\n" + heading(self.language))
            step()

    def _vk(self) -> None:
        present = self._config.secret("token_vk")
        while True:
            typed = _read((texts.NEW_TOKEN if present else texts.TOKEN)(self.language), hidden=True)
            if not (token := typed or present):
                return
            works = self._check_token(token)
            if works or self._confirm(texts.KEEP_KEY, default=not typed):
                break
        if typed:
            self.settings["token_vk"] = typed
        if works and not self._config.peer_id and self._confirm(texts.PAIR_NOW, default=True):
            self._pair(token)

    def _check_token(self, token: str) -> bool:
        url, ca_file = self._config.vk_api_url, self._config.vk_ca_file
        findings = check_community(token, url, self.language, ca_file=ca_file)
        print(printable(findings[0].text))
        is_usable = not any(each.fatal and not each.repairable for each in findings)
        if is_usable and self._confirm(texts.REPAIR, default=True):
            findings = check_community(token, url, self.language, repair=True, ca_file=ca_file)
        for line in (findings[0].fix, *(f"{each.text} {each.fix}" for each in findings[1:])):
            if line:
                print(printable(line))
        return not any(each.fatal for each in findings)

    def _pair(self, token: str) -> None:
        code, pairing = new_code(), None
        try:
            self._say(texts.SEND_CODE, code=code)
            pairing = wait_for_owner(token, self._config.vk_api_url, code, ca_file=self._config.vk_ca_file)
        except (VkError, KeyRejectedError, KeyboardInterrupt) as error:
            print(printable(str(error)))
        if not pairing:
            self._say(texts.PAIR_LATER)
            return
        self.settings["peer_id"] = pairing.peer_id
        if pairing.peer_id != pairing.user_id or self._config.allowed_users:
            self.settings["allowed_users"] = sorted({*self._config.allowed_users, pairing.user_id})
        self._say(texts.PAIRED, user=pairing.user_id, peer=pairing.peer_id)
        if pairing.peer_id != pairing.user_id and self._confirm(texts.ONLY_WHEN_ADDRESSED, default=False):
            self.settings["only_when_addressed"] = True

    def _model(self) -> None:
        if self._config.model_copy(update={"llama_server_url": None}).names_model_server:
            self._say(texts.MODELS_FILE)
            return
        present = self.settings.get("llama_server_url") or self._config.local_model.gguf or "auto"
        while (answer := _ask(texts.SERVER(self.language), str(present))).lower() not in ("auto", "авто"):
            if not answer.lower().endswith(".gguf"):
                if self._use_server(answer):
                    return
            elif (file := Path(os.path.expanduser(answer)).absolute()).is_file():
                self._use_local_model(file)
                return
            else:
                self._say(texts.NO_FILE, path=file)
        self._use_local_model(None)

    def _use_local_model(self, file: Path | None) -> None:
        self.settings.pop("llama_server_url", None)
        if file or self._config.local_model.gguf:
            self._set_in("local_model", "gguf", file and str(file))
        if not file:
            model = model_for(Memory.of_this_machine())
            port = self._config.local_model.port
            self._say(texts.WILL_DOWNLOAD, port=port, name=model.name, size=decimal(model.size))

    def _use_server(self, address: str) -> bool:
        try:
            url = str(Config(llama_server_url=address).llama_server_url)
        except ValidationError:
            self._say(texts.BAD_ADDRESS)
            return False
        # The stored key belongs to the stored server.
        key = self._config.secret("llama_api_key") if url == self._config.llama_server_url else ""
        while True:
            try:
                name = self._choose_model(ModelServer(url, key, self.language).list_models())
                facts = ModelServer(url, key, self.language, ModelConfig(host=url, name=name)).describe()
            except ServerError as error:
                print(printable(error.cause))
                if error.needs_key and (key := _read(texts.API_KEY(self.language), hidden=True)):
                    continue
                if not self._confirm(texts.KEEP_SERVER, default=url == self._config.llama_server_url):
                    return False
            else:
                if name:
                    self.settings["model"] = name
                self._say(texts.SERVER_WORKS, model=facts.model, context=facts.context)
                if can_act(self._config, facts.info):
                    print(f"{describe_tool_mode(self._config, facts.info, self.language)}.")
                else:
                    print(NO_TOOLS(self.language), USE_TOOL_TEMPLATE(self.language))
            self.settings["llama_server_url"] = address
            if key and key != self._config.secret("llama_api_key"):
                self.settings["llama_api_key"] = key
            return True

    def _choose_model(self, listed: tuple[str, ...]) -> str:
        present = self._config.model
        if len(listed) < 2:
            return listed[0] if listed and present else present
        offered = {str(number): name for number, name in enumerate(listed, 1)}
        print("\n".join(f"  {number}. {printable(name)}" for number, name in offered.items()))
        default = next((name for name in listed if name in (present, f"{present}:latest")), listed[0])
        while (answer := _ask(texts.WHICH_MODEL(self.language), printable(default))) not in (
            *offered,
            *listed,
        ):
            self._say(texts.NOT_OFFERED)
        return answer if answer in listed else offered[answer]

    def _work(self) -> None:
        present = self.settings.get("workdir") or "~/agent-workspace"
        while (answer := _ask(texts.WORKDIR(self.language), present)) != present:
            if not (obstacle := obstacle_to_writing(Path(os.path.expanduser(answer)).absolute())):
                break
            self._say(texts.NOT_WRITABLE, path=obstacle)
        # In the file a relative path would count from the file's folder, not from where it was typed.
        self.settings["workdir"] = (
            answer if answer == present or answer[0] == "~" else os.path.abspath(answer)
        )
        skip = self._confirm(texts.SKIP_ASKING, default=self._config.skip_shell_permission_without_paths)
        self.settings["skip_shell_permission_without_paths"] = skip

    def _page(self) -> None:
        is_open = self._config.web.host not in _LOOPBACK
        if self._confirm(texts.OPEN_TO_LAN, default=is_open) != is_open:
            self._set_in("web", "host", "127.0.0.1" if is_open else "0.0.0.0")

    def _zone(self) -> None:
        present = str(self._config.zone)
        now = f"{datetime.now(self._config.zone):%H:%M}"
        while (answer := _ask(texts.ZONE(self.language, now=now), present)) != present:
            if name := zone_named(answer):
                self.settings["timezone"] = name
                return
            self._say(texts.NO_ZONE)

    def _set_in(self, section: str, key: str, value: object) -> None:
        merged = (self.settings.get(section) or {}) | {key: value}
        self.settings[section] = {name: each for name, each in merged.items() if each is not None}

    def _confirm(self, question: Text, default: bool) -> bool:
        hint = (texts.YES if default else texts.NO)(self.language)
        while answer := _read(f"{question(self.language)} [{hint}] ").lower():
            if answer in _YES_OR_NO:
                return _YES_OR_NO[answer]
            self._say(texts.YES_OR_NO)
        return default

    def _say(self, text: Text, **values: object) -> None:
        print(printable(text(self.language, **values)), flush=True)


def _ask(question: str, default: str) -> str:
    return _read(f"{question} [{default}]: ") or default


def _read(question: str, hidden: bool = False) -> str:
    """In a terminal the line can be edited, and a paste of several lines is one answer."""
    in_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    if in_terminal:
        typed = prompt(question, is_password=hidden)
    else:
        typed = (getpass.getpass if hidden and sys.stdin.isatty() else input)(question)
    return " ".join(typed.strip().splitlines()).strip("'\"")
