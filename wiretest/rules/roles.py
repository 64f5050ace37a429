"""Who may speak where in a history."""

import re
from collections.abc import Iterator
from itertools import takewhile

from wiretest.conversation.exchange import Prompt, Step
from wiretest.conversation.jsontext import as_list, as_object
from wiretest.conversation.parts import Media, Message, Text, ToolResult, ToolUse, Unknown
from wiretest.rules import examples as ex
from wiretest.rules import targets as on
from wiretest.rules.native import is_content, thinks
from wiretest.rules.rule import Fault, Place, Scope, rule
from wiretest.rules.where import Where

_USUAL_ROLES = ("user", "assistant", "system")
_GEMINI_ROLES = ("user", "model", "USER", "MODEL")


@rule(
    "wrong-role",
    (Message, "odd for its role"),
    help="send calls under the model's role and results in this wire's own way",
    scopes=[
        Scope(on.CLAUDE, "A", on.ANTHROPIC_SDK, terms=_USUAL_ROLES),
        Scope(on.OPENAI_CHAT, "A", on.OPENAI_SDK, terms=(*_USUAL_ROLES, "developer", "tool", "function")),
        Scope(on.CODEX, "B", on.QUOTED, "System messages are not allowed", terms=("user", "assistant", "developer")),
        Scope(on.OPENAI_RESPONSES, "A", on.OPENAI_SDK, terms=(*_USUAL_ROLES, "developer")),
        Scope(on.CONVERSE, "A", on.BOTOCORE, terms=_USUAL_ROLES),
        Scope(on.COHERE, "A", on.COHERE_SDK, terms=(*_USUAL_ROLES, "tool")),
        Scope(on.MISTRAL, "A", on.MISTRAL_COMMON, unsettled=True, terms=(*_USUAL_ROLES, "tool")),
        Scope(
            on.DEEPSEEK, "B", on.QUOTED, "unknown variant `developer`", terms=(*_USUAL_ROLES, "tool", "latest_reminder")
        ),
        Scope(
            Where("openai-chat", "cerebras dashscope minimax moonshot perplexity zai"),
            "C",
            "inferred from DeepSeek",
            terms=(*_USUAL_ROLES, "tool", "function"),
        ),
        Scope(on.GEMINI_3_6, "B", on.QUOTED, "Role 'tool' is not supported", terms=_GEMINI_ROLES),
        Scope(
            on.GEMINI,
            "A",
            "a recording in open-telemetry/opentelemetry-python-contrib; songquanpeng/one-api#1385",
            "Please use a valid role",
            terms=(*_GEMINI_ROLES, "function"),
        ),
        Scope(Where("openai-chat ollama"), "C", on.INFERRED, terms=(*_USUAL_ROLES, "developer", "tool", "function")),
        Scope(Where("anthropic openai-responses"), "C", on.INFERRED, terms=(*_USUAL_ROLES, "developer")),
    ],
    bad=ex.responses(ex.user(), {"role": "assistant", "content": [{"type": "input_text", "text": "Which page?"}]}),
    good=ex.responses(ex.user(), {"role": "assistant", "content": [{"type": "output_text", "text": "Which page?"}]}),
)
def wrong_role(message: Message, at: Place) -> Iterator[Fault]:
    """A message has a role that the wire lacks, or holds what only the other side may send.

    Examples are Chat's `tool` role on another wire, a result in the model's message, a call in the user's, an image
    in an assistant or system message, and on Responses `input_text` from the assistant or `output_text` in a result.
    On Gemini `assistant` only warns, as does `tool` before version 3.6. DeepSeek has no `developer`.
    """
    raw, wire, by_model = as_object(message.raw), at.target.wire, message.role == "assistant"
    role = raw.get("role")
    if role is not None and role not in at.scope.terms:
        tolerated = ("assistant", "function", "") if at.scope.where.gemini else ("assistant", "tool", "")
        unsure = wire == "gemini" and role in tolerated
        yield Fault(f"{message.path}.role", f"the wire has no role {at.shown(role)}", unsure=unsure)
    elif wire == "gemini" and role == "model" and message.role == "tool":
        yield Fault(f"{message.path}.role", "results are sent under the model's role", unsure=True)
    for part in message.parts:
        if type(part) is (ToolResult if by_model else ToolUse):
            yield Fault(
                part.path, f"a message of the {message.role} cannot hold this", about=part, unsure=wire == "gemini"
            )
        elif type(part) is Media and by_model and wire not in ("gemini", "ollama"):
            # Models that generate images return them in their own turn.
            unsure = at.scope.where not in (on.CLAUDE, on.OPENAI_CHAT, on.OPENAI_RESPONSES, on.CODEX)
            yield Fault(part.path, "a message of the assistant cannot hold media", part.raw, unsure=unsure)
        elif type(part) is Media and message.role == "system" and wire != "ollama":
            unsure = at.scope.where is not on.OPENAI_CHAT
            yield Fault(part.path, "a system message cannot hold media", part.raw, unsure=unsure)
    if wire == "openai-responses" and (role or message.role == "tool"):
        yield from _text_of_other_side(message, "content" if role else "output")


def _text_of_other_side(message: Message, key: str) -> Iterator[Fault]:
    wanted, wrong = ("output_text", "input_text") if message.role == "assistant" else ("input_text", "output_text")
    for index, block in enumerate(as_list(as_object(message.raw).get(key))):
        if as_object(block).get("type") == wrong:
            yield Fault(f"{message.path}.{key}[{index}]", f"text in this place is `{wanted}`, not `{wrong}`")


def _opens_with_model(at: Place) -> bool:
    steps = at.exchange.steps
    return not at.exchange.prompt.stateful and all(message.role == "system" for message in steps[0].answer)


def _before(message: Message, at: Place) -> Message | None:
    earlier = at.exchange.steps[at.position - 1] if at.position else Step()
    messages = [*earlier.said, *earlier.answer, *at.step.said, *at.step.answer]
    return next(reversed([*takewhile(lambda one: one is not message, messages)]), None)


def _claude_order(message: Message, at: Place) -> Iterator[Fault]:
    if message.role == "system" and message is at.exchange.prompt.messages[0] and not at.exchange.prompt.stateful:
        yield Fault(message.path, "the opening system prompt belongs in `system`")
    elif message.role == "system" and not re.search(_CLAUDE_FROM_4_6, at.target.model):
        yield Fault(message.path, "this model takes no system message in the history", unsure=True)


def _converse_order(message: Message, at: Place) -> Iterator[Fault]:
    if "claude" in at.target.model:
        yield from _claude_order(message, at)
    elif message.role == "assistant" and message is at.exchange.prompt.messages[0] and not at.step.calls:
        yield Fault(message.path, "the history does not start with a user message", unsure=True)
    elif re.search("llama|mistral", at.target.model):
        yield from _alternating(message, at)


def _mistral_order(message: Message, at: Place) -> Iterator[Fault]:
    if message.role == "system" and (before := _before(message, at)) and before.role in ("assistant", "tool"):
        yield Fault(message.path, f"a system message cannot follow one of the {before.role}")


def _system_first(message: Message, at: Place) -> Iterator[Fault]:
    if message.role == "system" and message is not at.exchange.prompt.messages[0]:
        yield Fault(message.path, "a system message can only be the first")


def _alternating(message: Message, at: Place) -> Iterator[Fault]:
    if message.role in ("user", "assistant") and (before := _before(message, at)) and before.role == message.role:
        yield Fault(message.path, f"two messages of the {message.role} follow each other", unsure=True)


_ZAI = Where("openai-chat", "zai")
_REMINDER = {"role": "system", "content": "Be brief."}
_MISTRAL = "https://api.mistral.ai/v1/chat/completions"


@rule(
    "role-out-of-order",
    Message,
    Prompt,
    help="keep one system prompt at the start and the user's question after it, and send reminders as the user",
    scopes=[
        Scope(on.CLAUDE, "A", on.ANTHROPIC_SDK, repairable=True, terms=_claude_order),
        Scope(on.CONVERSE, "B", on.QUOTED, "must start with a user message", terms=_converse_order),
        Scope(
            on.MISTRAL, "A", on.MISTRAL_COMMON, "Unexpected role 'system' after", repairable=True, terms=_mistral_order
        ),
        Scope(
            Where("openai-chat ollama", models=r"qwen-?(3\.[5-9]|[4-9](?![\db]))|minimax"),
            "B",
            on.QUOTED,
            "System message must be at the beginning",
            unsettled=True,
            terms=_system_first,
        ),
        Scope(Where("openai-chat", models="gemma|sonar|deepseek-reasoner"), "C", on.INFERRED, terms=_alternating),
        Scope(_ZAI, "B", "anomalyco/opencode#2557; MetaGLM/zhipuai-sdk-python-v4#14", "messages parameter is illegal"),
        Scope(Where("openai-chat gemini", models="glm|gemini"), "C", on.INFERRED),
    ],
    bad=ex.chat({"role": "assistant", "content": "Which?"}, _REMINDER, ex.user(), model="mistral-large-2512").to(
        _MISTRAL
    ),
    good=ex.chat(
        {"role": "assistant", "content": "Which?"}, ex.user(), _REMINDER, ex.user(), model="mistral-large-2512"
    ).to(_MISTRAL),
)
def role_out_of_order(subject: Message | Prompt, at: Place) -> Iterator[Fault]:
    """A message stands where this model takes none of its role, or the history has no message of the user.

    Reminders and summaries that are sent as system messages cause the first, and trimming the second. Claude wants
    the opening one in `system`, Mistral takes none after the model or a tool, and Qwen's template only one, at the
    start. Some models want the user and the assistant to take turns.
    """
    if isinstance(subject, Message):
        yield from at.scope.terms(subject, at) if at.scope.terms else ()
    elif not subject.stateful and not any(message.role == "user" for message in subject.messages):
        # Claude is recorded to go on from its own turn, and an opening call is for `history-starts-with-call`.
        covered = at.target.wire in ("gemini", "bedrock-converse") or at.scope.where in (on.CLAUDE, on.MISTRAL)
        if not (covered and subject.messages):
            yield Fault("$", "the history has no message of the user", unsure=at.scope.where is not _ZAI)


_HEADLESS = ex.gemini()


@rule(
    "history-starts-with-call",
    Step,
    help="when trimming the history, cut before a user message",
    scopes=[
        Scope(on.GEMINI, "B", "google-gemini/gemini-cli#11814", "comes immediately after"),
        Scope(on.CONVERSE, "B", on.QUOTED, "must start with a user message", unsettled=True),
        Scope(Where("openai-chat anthropic", models="gemini"), "C", "inferred from Gemini's own API"),
    ],
    bad=_HEADLESS._replace(body={**_HEADLESS.body, "contents": _HEADLESS.body["contents"][1:]}),
    good=ex.gemini(),
)
def history_starts_with_call(step: Step, at: Place) -> Iterator[Fault]:
    """The history opens with the model's call, and no user turn before it."""
    if at.position == 1 and step.calls and _opens_with_model(at):
        yield Fault(step.said[0].path, "the history starts with the model's call", about=step.calls[0])


_CLAUDE_FROM_4_6 = r"claude-([a-z]+-)?(4[-.]([6-9]|\d\d)|[5-9]|\d\d)(?!\d)"
_NO_PREFILL = "This model does not support assistant message prefill"
_ANSWERED = [ex.user(), {"role": "assistant", "content": "The cart is empty."}]
_CLAUDE = ex.anthropic()


@rule(
    "history-ends-with-model",
    Prompt,
    help="end the history with a result or a user message, and ask for a format in words or by structured output",
    scopes=[
        Scope(
            Where("anthropic bedrock-converse", on.CLAUDE.providers, _CLAUDE_FROM_4_6),
            "B",
            "anthropics/claude-code#52433; anomalyco/opencode#29760; pipecat-ai/pipecat#4332",
            _NO_PREFILL,
        ),
        Scope(Where(models=_CLAUDE_FROM_4_6), "C", "Kilo-Org/kilocode#8262", _NO_PREFILL),
        Scope(on.CLAUDE, "B", on.QUOTED, "cannot end with trailing whitespace", repairable=True, terms="prefills"),
        Scope(on.CONVERSE_CLAUDE, "B", on.QUOTED, "cannot end with trailing whitespace", terms="prefills"),
        Scope(on.MISTRAL, "A", on.MISTRAL_COMMON, "Expected last role User or Tool", repairable=True),
        Scope(
            on.GEMINI_3_6,
            "B",
            "agentgateway/agentgateway#2811; deepnoodle-ai/dive#287",
            on.ENDS_WITH_MODEL,
        ),
        Scope(Where("openai-chat", "perplexity"), "C", on.INFERRED),
        Scope(Where("openai-chat", gemini=(3.6, 100)), "C", "inferred from Gemini's own API"),
    ],
    bad=_CLAUDE._replace(body={**_CLAUDE.body, "messages": _ANSWERED}),
    good=_CLAUDE._replace(body={**_CLAUDE.body, "messages": [*_ANSWERED, ex.user()]}),
)
def history_ends_with_model(prompt: Prompt, at: Place) -> Iterator[Fault]:
    """The history ends on the model's own text, which this model does not continue.

    It is a prefill, a run that was resumed with no new message, or text that was appended after the results. A
    paused turn, which holds provider-run calls or a compaction, may be sent back as it is. Mistral continues a
    message that is marked as a `prefix`, and Claude before 4.6 any that does not end in whitespace, unless it thinks.
    """
    step = at.exchange.steps[-1]
    parts = [] if step.answer or step.calls else [part for message in step.said for part in message.parts]
    paused = any(type(part) is Unknown and is_content(part) for part in parts)
    texts = [part.text for part in parts if type(part) is Text and part.text.strip()]
    if paused or not texts or as_object(step.said[-1].raw).get("prefix") is True:
        return
    if at.scope.terms != "prefills":
        yield Fault(step.said[-1].path, "the history ends on the model's text")
    elif texts[-1][-1].isspace():
        yield Fault(step.said[-1].path, "the model's last text ends in whitespace")
    elif thinks(at.exchange.prompt):
        yield Fault(step.said[-1].path, "the history ends on the model's text while thinking is on", unsure=True)
