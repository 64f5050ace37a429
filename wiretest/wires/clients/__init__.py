"""The client's side of each wire. `conform` asks a gateway with it, and `probe` a real server."""

from wiretest.errors import WiretestError
from wiretest.wires.clients.base import Client
from wiretest.wires.clients.blocks import AnthropicClient, ConverseClient
from wiretest.wires.clients.chat import ChatClient, CohereClient, OllamaClient
from wiretest.wires.clients.gemini import GeminiClient, InteractionsClient
from wiretest.wires.clients.responses import ResponsesClient

CLIENTS: dict[str, type[Client]] = {
    client.wire.name: client
    for client in (
        ChatClient,
        ResponsesClient,
        AnthropicClient,
        GeminiClient,
        InteractionsClient,
        ConverseClient,
        CohereClient,
        OllamaClient,
    )
}
_SHORT_NAMES = {name.rpartition("-")[2]: name for name in CLIENTS} | {"messages": "anthropic"}


def client_for(name: str) -> type[Client]:
    """By a wire's name, or the last word of it."""
    if (client := CLIENTS.get(_SHORT_NAMES.get(name, name))) is None:
        raise WiretestError(f"there is no client for the wire {name!r}; use one of {', '.join(CLIENTS)}")
    return client
