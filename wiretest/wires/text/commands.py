"""A run of a program as a request and a response, and what the arguments of known programs mean.

A request is `EXEC cli://PROGRAM` with `argv`, `stdin` and the `files` that it reads. A response has
`stdout`, `stderr`, `exit_code` and the `files` that it wrote. A byte that is not UTF-8 is held as
half a surrogate pair, as Python's `surrogateescape` does.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote

from wiretest.conversation import jsontext
from wiretest.conversation.http import Request, Response
from wiretest.conversation.jsontext import as_list, as_object, as_text

SCHEME = "cli://"
STYLE_HEADER = "x-wiretest-style"
OUTPUT_FILE = "<output "
"""How the name begins that stands in `argv` for a file that the program writes."""


class Syntax(NamedTuple):
    """Flags by what follows them. A flag that is not listed is taken to stand alone."""

    prompts: str = ""
    reads: str = ""
    writes: str = ""
    folders: str = ""
    values: str = ""
    lists: str = ""
    """These take every argument up to the next flag."""


_SYNTAX = {
    "claude": Syntax(
        prompts="--system-prompt --append-system-prompt --json-schema",
        reads="--system-prompt-file --append-system-prompt-file",
        folders="--add-dir",
        values="--model --fallback-model --output-format --input-format --max-turns --max-budget-usd --permission-mode "
        "--permission-prompt-tool --session-id --resume -r --settings --setting-sources --agent --agents --effort",
        lists="--allowedTools --allowed-tools --disallowedTools --disallowed-tools --tools --mcp-config --add-dir",
    ),
    "codex": Syntax(
        reads="--image -i --output-schema",
        writes="--output-last-message -o",
        folders="--cd -C --add-dir",
        values="--model -m --config -c --sandbox -s --profile -p --color --enable --disable --ask-for-approval -a "
        "--thread-source --local-provider --cyber-access-program --remote --remote-auth-token-env",
        lists="--image -i",
    ),
}
_OTHER_SYNTAX = Syntax(reads="--image --prompt-file --system-prompt-file", values="--model")
_CLAUDE_SUBCOMMANDS = frozenset(["auth", "config", "doctor", "install", "mcp", "plugin", "setup-token", "update"])
_PROBES = frozenset(["--version", "-v", "-V", "version", "--help", "-h"])


class Argument(NamedTuple):
    position: int
    flag: str
    """Empty for an argument that belongs to no flag."""
    value: str


class Command:
    def __init__(
        self, program: str, argv: Sequence[str], reads: Sequence[str] = (), writes: Sequence[str] = ()
    ) -> None:
        """`reads` and `writes` add flags that name files."""
        self.program, self.argv = program.lower(), argv
        syntax = _SYNTAX.get(self.program, _OTHER_SYNTAX)
        self.reads = {*syntax.reads.split(), *reads}
        self.writes = {*syntax.writes.split(), *writes}
        self.folders = set(syntax.folders.split())
        self.flags: set[str] = set()
        self.arguments: list[Argument] = []
        self._prompts = set(syntax.prompts.split())
        self._valued = {*" ".join(syntax).split(), *reads, *writes}
        self._parse(syntax.lists.split())

    def _parse(self, lists: list[str]) -> None:
        waiting, flags_ended = "", False
        for position, word in enumerate(self.argv):
            flag, equals, value = word.partition("=")
            # A prompt can begin with a dash, as a list does.
            is_flag = flag.startswith("-") and flag != "-" and flag.split() == [flag] and waiting not in self._prompts
            if flags_ended or not is_flag:
                self.arguments.append(Argument(position, waiting, word))
                waiting = waiting if waiting in lists else ""
                continue
            self.flags.add(flag)
            flags_ended = word == "--"
            waiting = flag if flag in self._valued and not equals else ""
            if equals:
                self.arguments.append(Argument(position, flag if flag in self._valued else "", value))

    @classmethod
    def of(cls, request: Request) -> "Command":
        return cls(request.host, [as_text(word) for word in as_list(as_object(request.json).get("argv"))])

    def value(self, *flags: str) -> str:
        return next((one.value for one in reversed(self.arguments) if one.flag in flags), "")

    @property
    def words(self) -> list[str]:
        return [one.value for one in self.arguments if not one.flag]

    @property
    def is_probe(self) -> bool:
        return 0 < len(self.argv) <= 2 and self.argv[-1] in _PROBES and self.argv[:-1] in ([], ["exec"])

    @property
    def asks_a_model(self) -> bool:
        if self.is_probe:
            return False
        if self.program == "codex":
            return self.words[:1] in (["exec"], ["e"])
        return not (self.program == "claude" and self.argv and self.argv[0] in _CLAUDE_SUBCOMMANDS)

    @property
    def resumes(self) -> str | None:
        """The id of the conversation that the program goes on with; empty for its latest, `None` for a new one."""
        if self.program == "codex" and self.words[1:2] == ["resume"]:
            return "" if "--last" in self.flags else "".join(self.words[2:3])
        if self.program == "claude" and self.flags & {"--resume", "-r", "--continue", "-c"}:
            return self.value("--resume", "-r")
        return None

    @property
    def prompt_arguments(self) -> list[Argument]:
        """The arguments that the model reads, those of a flag first."""
        subcommands = (1 if self.resumes is None else 3 if self.resumes else 2) if self.program == "codex" else 0
        free = [one for one in self.arguments if not one.flag][subcommands:]
        return [one for one in self.arguments if one.flag in self._prompts] + [one for one in free if one.value != "-"]

    @property
    def has_json_input(self) -> bool:
        return self.program == "claude" and self.value("--input-format") == "stream-json"

    @property
    def needs_stdin(self) -> bool:
        """Whether the prompt can be nowhere else."""
        if self.program not in _SYNTAX and self.flags & self.reads:
            return False
        return "-" in self.words or all(one.flag for one in self.prompt_arguments)


@dataclass
class CommandOutput:
    stdout: str = ""
    stderr: str = ""
    exit_code: int = 0
    files: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, response: Response) -> "CommandOutput":
        body = as_object(jsontext.parse(response.body))
        code, files = body.get("exit_code"), as_object(body.get("files"))
        texts = {name: as_text(text) for name, text in files.items()}
        return cls(as_text(body.get("stdout")), as_text(body.get("stderr")), code if type(code) is int else 1, texts)

    def response(self, status: int = 200) -> Response:
        return Response(status, {"content-type": "application/json"}, _body(vars(self)))


def command_request(
    program: str, argv: list[str], stdin: str, files: dict[str, Any], headers: dict[str, str]
) -> Request:
    body = _body({"argv": argv, "stdin": stdin, "files": files})
    return Request("EXEC", SCHEME + quote(program), {"content-type": "application/json", **headers}, body)


def _body(fields: dict[str, Any]) -> bytes:
    given = {key: value for key, value in fields.items() if value != {}}
    # Half a surrogate pair has no UTF-8 form, and this writes its JSON escape.
    return json.dumps(given, ensure_ascii=False, separators=(",", ":")).encode(errors="backslashreplace")
