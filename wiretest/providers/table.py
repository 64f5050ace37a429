"""The providers that the proxy stands in for, and the variables by which their SDKs find it."""

from typing import NamedTuple


class Provider(NamedTuple):
    url: str
    """The default upstream, or empty if each account has its own."""
    variables: tuple[str, ...]
    """Base-URL variables. The first one that is set names the upstream; a child gets the proxy in all of them."""
    keys: tuple[str, ...] = ()
    paths: str = ""
    """A pattern for its paths, less the version, for clients that were given the proxy's bare address."""
    header: str = ""
    """A pattern for a `name: value` line that only its clients send."""
    version: str = ""
    """What to add when neither the upstream nor the request names a version."""
    has_versions: bool = False
    """The request chooses among several."""
    mount: str = ""
    """What lies between the host and the version. Some of its SDKs add that themselves."""


# A bare request goes to the first row whose path or header it has.
PROVIDERS = {
    "azure": Provider(
        "",
        ("AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE"),
        ("AZURE_OPENAI_API_KEY", "AZURE_API_KEY"),
        paths=r"^/openai/deployments/",
        header=r"api-key:",
    ),
    "groq": Provider(
        "https://api.groq.com/openai/v1",
        ("GROQ_BASE_URL", "GROQ_API_BASE"),
        ("GROQ_API_KEY",),
        paths=r"^/openai/v1/",
        version="/openai/v1",
        mount="/openai",
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_BASE_URL", "OPENROUTER_API_BASE"),
        ("OPENROUTER_API_KEY",),
        paths=r"^/api/v1/",
        mount="/api",
    ),
    "vertex": Provider(
        "https://{google_location}aiplatform.googleapis.com",
        ("GOOGLE_VERTEX_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL"),
        paths=r"^/projects/[^/]+/locations/|^/publishers/",
        version="/v1",
        has_versions=True,
    ),
    "bedrock": Provider(
        "https://bedrock-runtime.{aws_region}.amazonaws.com",
        ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "ANTHROPIC_BEDROCK_BASE_URL"),
        ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
        paths=r"^/model/",
    ),
    "anthropic": Provider(
        "https://api.anthropic.com",
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"),
        ("ANTHROPIC_API_KEY",),
        paths=r"^/messages\b|/v1/messages\b",
        header=r"anthropic-version:",
        version="/v1",
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"),
        ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
        paths=r"^/(tunedM|m)odels/[^/]+(:|%3A)[a-z]+[A-Z]\w+$|^/(interactions|openai)\b",
        header=r"x-goog-api-key:",
        version="/v1beta",
        has_versions=True,
    ),
    "ollama": Provider("http://127.0.0.1:11434", ("OLLAMA_HOST", "OLLAMA_API_BASE"), paths=r"^/api/"),
    "cohere": Provider(
        "https://api.cohere.com",
        ("CO_API_URL",),
        ("CO_API_KEY", "COHERE_API_KEY"),
        paths=r"^/(chat|embed|rerank|tokenize)$",
        header=r"x-fern-sdk-name: cohere",
        version="/v2",
        has_versions=True,
    ),
    "mistral": Provider(
        "https://api.mistral.ai/v1",
        ("MISTRAL_BASE_URL", "MISTRAL_API_BASE"),
        ("MISTRAL_API_KEY",),
        header=r"user-agent: .*mistral",
    ),
    "deepseek": Provider("https://api.deepseek.com", ("DEEPSEEK_BASE_URL", "DEEPSEEK_API_BASE"), ("DEEPSEEK_API_KEY",)),
    "xai": Provider("https://api.x.ai/v1", ("XAI_BASE_URL", "XAI_API_BASE"), ("XAI_API_KEY",)),
    "openai": Provider(
        "https://api.openai.com/v1",
        ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        ("OPENAI_API_KEY",),
        paths=r"/(completions|responses)\b|^/(audio|batches|conversations|embeddings|files|images|models|moderations)\b",
    ),
}
