"""Points the frameworks at loopback, so that these tests can never reach a provider. Your own need none of this."""

import os

from tests.support.loopback import BASE_URLS, NOWHERE, refuse_other_hosts

os.environ |= BASE_URLS | {
    "ANTHROPIC_API_BASE": NOWHERE,
    "AWS_BEDROCK_RUNTIME_ENDPOINT": NOWHERE,
    "CO_BASE_URL": NOWHERE,
    "COHERE_API_BASE": f"{NOWHERE}/v2/chat",
    "GEMINI_API_BASE": f"{NOWHERE}/v1beta",
    "OLLAMA_API_BASE": NOWHERE,
}
refuse_other_hosts()
