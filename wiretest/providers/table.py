"""One row for each provider: its hosts, its models and its variables. A new provider needs nothing else."""

from collections.abc import Mapping
from typing import NamedTuple


class KeySet(NamedTuple):
    """Variables that get dummies together or not at all, since a dummy could win over the user's own key."""

    names: tuple[str, ...]
    unless: tuple[str, ...] = ()
    """Other variables that can hold the same credential."""


class Provider(NamedTuple):
    url: str = ""
    """The proxy's default upstream, or empty if each account has its own. The environment fills its `{places}`."""
    variables: tuple[str, ...] = ()
    """Base-URL variables. The first that is set names the upstream. The proxy serves only rows that have one."""
    keys: tuple[str, ...] = ()
    """The variables that hold its credential."""
    key_sets: tuple[KeySet, ...] = ()
    """How the keys get dummies in this process, if not all of them as one set."""
    other_keys: tuple[str, ...] = ()
    """Credentials that choose another way to sign in, so a child gets a dummy only in place of a real one."""
    hosts: str = ""
    """A pattern for its host names."""
    later_hosts: str = ""
    """Further hosts, which add nothing to the dialect: snapshots were named before these were known."""
    port: int = 0
    """A port that names it on any other host."""
    wires: tuple[str, ...] = ()
    """The wires that are its own. On any other, its name joins the dialect."""
    models: Mapping[str, str] = {}
    """By wire, a pattern for the names that only it gives to models. Its rules then hold on an unknown host too.

    Open models are absent on purpose: a server that runs them accepts nearly anything.
    """
    resells: bool = False
    """It puts other vendors' models behind OpenAI's and Anthropic's wires, with checks of their own."""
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


_OPENAI_MODELS = r"(gpt-(\d|audio|daybreak|rosalind)|chatgpt-|o\d\d?\b|codex-|computer-use).*"

# A bare request to the proxy goes to the first row whose path or header it has.
PROVIDERS = {
    "azure": Provider(
        "",
        ("AZURE_OPENAI_ENDPOINT", "AZURE_API_BASE"),
        ("AZURE_OPENAI_API_KEY", "AZURE_API_KEY"),
        key_sets=(KeySet(("AZURE_OPENAI_API_KEY",), unless=("AZURE_OPENAI_AD_TOKEN",)), KeySet(("AZURE_API_KEY",))),
        other_keys=("AZURE_OPENAI_AD_TOKEN",),
        hosts=r".+\.((openai|cognitiveservices|(services|inference|models)\.ai)\.azure|api\.cognitive\.microsoft)"
        r"\.(com|us|cn)",
        resells=True,
        paths=r"^/openai/deployments/",
        header=r"api-key:",
    ),
    "groq": Provider(
        "https://api.groq.com/openai/v1",
        ("GROQ_BASE_URL", "GROQ_API_BASE"),
        ("GROQ_API_KEY",),
        hosts=r"api\.groq\.com",
        paths=r"^/openai/v1/",
        version="/openai/v1",
        mount="/openai",
    ),
    "openrouter": Provider(
        "https://openrouter.ai/api/v1",
        ("OPENROUTER_BASE_URL", "OPENROUTER_API_BASE"),
        ("OPENROUTER_API_KEY",),
        hosts=r"(\w+\.)?openrouter\.ai",
        paths=r"^/api/v1/",
        mount="/api",
    ),
    "vertex": Provider(
        "https://{vertex_host}",
        ("GOOGLE_VERTEX_BASE_URL", "ANTHROPIC_VERTEX_BASE_URL"),
        hosts=r"(.+-)?aiplatform\.(.+\.rep\.)?googleapis\.com",
        later_hosts=r"(.+-)?aiplatform\.mtls\.googleapis\.com",
        paths=r"^/projects/[^/]+/locations/|^/publishers/|^/ws/google\.cloud\.",
        version="/v1",
        has_versions=True,
    ),
    "bedrock": Provider(
        "https://bedrock-runtime.{aws_region}.amazonaws.com",
        ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "ANTHROPIC_BEDROCK_BASE_URL"),
        ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"),
        other_keys=("AWS_BEARER_TOKEN_BEDROCK",),
        hosts=r"(.+\.)?bedrock(-runtime|-mantle)?(-fips)?\..+\.(amazonaws\.com|api\.aws)",
        later_hosts=r"bedrock-runtime(-fips)?\..+\.((amazonaws|amazonwebservices)\.(com\.cn|eu)|ic\.gov|sgov\.gov"
        r"|aws\.scloud|adc-e\.uk)",
        wires=("bedrock-converse",),
        models={"bedrock-converse": r".*", "anthropic": r"([\w-]+\.)?anthropic\.claude.*"},
        resells=True,
        paths=r"^/model/",
    ),
    "anthropic": Provider(
        "https://api.anthropic.com",
        ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_BASE"),
        ("ANTHROPIC_API_KEY",),
        key_sets=(KeySet(("ANTHROPIC_API_KEY",), unless=("ANTHROPIC_AUTH_TOKEN",)),),
        other_keys=("ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_IDENTITY_TOKEN"),
        hosts=r"api\.anthropic\.com",
        later_hosts=r"aws-external-anthropic\.[\w-]+\.api\.aws|claude\.googleapis\.com",
        wires=("anthropic",),
        models={"anthropic": r"claude.*"},
        paths=r"^/messages\b|/v1/messages\b",
        header=r"anthropic-version:",
        version="/v1",
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_BASE"),
        ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_GENERATIVE_AI_API_KEY"),
        key_sets=(KeySet(("GEMINI_API_KEY", "GOOGLE_API_KEY")),),
        other_keys=("GOOGLE_GENAI_API_KEY", "GOOGLE_GENAI_ACCESS_TOKEN"),
        hosts=r"generativelanguage\.googleapis\.com",
        wires=("gemini", "gemini-interactions", "gemini-live"),
        models={
            "gemini": r".*",
            "gemini-interactions": r".*",
            "gemini-live": r".*",
            "openai-chat": r"(models/)?gemini-.*",
        },
        paths=r"^/(tunedM|m)odels/[^/]+(:|%3A)[a-z]+[A-Z]\w+$|^/(interactions|openai|ws/google\.ai)\b",
        header=r"x-goog-api-key:",
        version="/v1beta",
        has_versions=True,
    ),
    "ollama": Provider(
        "http://127.0.0.1:11434",
        ("OLLAMA_HOST", "OLLAMA_API_BASE"),
        other_keys=("OLLAMA_API_KEY",),
        hosts=r"ollama\.com",
        port=11434,
        wires=("ollama",),
        models={"ollama": r".*"},
        paths=r"^/api/",
    ),
    "cohere": Provider(
        "https://api.cohere.com",
        ("CO_API_URL",),
        ("CO_API_KEY", "COHERE_API_KEY"),
        hosts=r"api\.cohere\.(com|ai)",
        wires=("cohere",),
        models={"cohere": r".*"},
        paths=r"^/(chat|embed|rerank|tokenize)$",
        header=r"x-fern-sdk-name: cohere",
        version="/v2",
        has_versions=True,
    ),
    "mistral": Provider(
        "https://api.mistral.ai/v1",
        ("MISTRAL_BASE_URL", "MISTRAL_API_BASE"),
        ("MISTRAL_API_KEY",),
        hosts=r"(api|codestral)\.mistral\.ai",
        later_hosts=r"api\.\w+\.mistral\.ai",
        models={"openai-chat": r"(mi[ns]|code|dev|magi|pix)\w*tral-[\w-]*(latest|\d{4})"},
        header=r"user-agent: .*mistral",
    ),
    "deepseek": Provider(
        "https://api.deepseek.com",
        ("DEEPSEEK_BASE_URL", "DEEPSEEK_API_BASE"),
        ("DEEPSEEK_API_KEY",),
        hosts=r"api\.deepseek\.com",
        models={"openai-chat": r"deepseek-(chat|reasoner)"},
    ),
    "xai": Provider(
        "https://api.x.ai/v1",
        ("XAI_BASE_URL", "XAI_API_BASE"),
        ("XAI_API_KEY",),
        hosts=r"(.+\.)?api\.x\.ai",
        models={"openai-chat": r"grok-.*", "openai-responses": r"grok-.*"},
    ),
    "openai": Provider(
        "https://api.openai.com/v1",
        ("OPENAI_BASE_URL", "OPENAI_API_BASE"),
        ("OPENAI_API_KEY",),
        other_keys=("OPENAI_ADMIN_KEY",),
        hosts=r"(\w+\.)?api\.openai\.com",
        later_hosts=r"mtls-\w+\.api\.openai\.com",
        wires=("openai-chat", "openai-responses", "openai-realtime"),
        models={"openai-chat": _OPENAI_MODELS, "openai-responses": _OPENAI_MODELS, "openai-realtime": r"gpt-.*"},
        paths=r"/(completions|realtime|responses)\b|^/(audio|batches|conversations|embeddings|files|images|models|moderations)\b",
    ),
    # Further ways in to the providers above, each with a client and a variable of its own.
    "anthropic-aws": Provider(
        "https://aws-external-anthropic.{aws_region}.api.aws",
        ("ANTHROPIC_AWS_BASE_URL",),
        other_keys=("ANTHROPIC_AWS_API_KEY",),
    ),
    "anthropic-google-cloud": Provider(
        "https://claude.googleapis.com/v1/projects/{claude_project}/locations/{claude_location}"
        "/workspaces/{claude_workspace}/invoke",
        ("ANTHROPIC_GOOGLE_CLOUD_BASE_URL",),
    ),
    "bedrock-mantle": Provider(
        "https://bedrock-mantle.{aws_region}.api.aws/anthropic",
        ("ANTHROPIC_BEDROCK_MANTLE_BASE_URL",),
        other_keys=("AWS_BEARER_TOKEN_BEDROCK", "ANTHROPIC_AWS_API_KEY"),
    ),
    "bedrock-openai": Provider(
        "https://bedrock-mantle.{aws_region}.api.aws/openai/v1",
        ("AWS_BEDROCK_BASE_URL",),
        other_keys=("AWS_BEARER_TOKEN_BEDROCK",),
    ),
    "foundry": Provider(
        "https://{foundry_resource}.services.ai.azure.com/anthropic",
        ("ANTHROPIC_FOUNDRY_BASE_URL",),
        ("ANTHROPIC_FOUNDRY_API_KEY",),
    ),
    "codex": Provider(hosts=r"chatgpt\.com"),
    "copilot": Provider(hosts=r"(.+\.)?githubcopilot\.com|copilot-api\..+\.ghe\.com"),
    "cerebras": Provider(keys=("CEREBRAS_API_KEY",)),
    "fireworks": Provider(keys=("FIREWORKS_API_KEY",)),
    "together": Provider(keys=("TOGETHER_API_KEY",)),
}
