"""The targets and the sources that many rules share."""

from wiretest.rules.where import FROM_GEMINI_3, Where

GPT = r"(^|/)(gpt-\d|o\d\d?\b)"
"""OpenAI's closed models, as gateways name them."""
EVERYWHERE = Where()
ANTHROPIC = Where("anthropic")
CLAUDE = Where("anthropic", "anthropic bedrock vertex azure copilot")
CHAT = Where("openai-chat")
OPENAI_CHAT = Where("openai-chat", "openai azure")
RESPONSES = Where("openai-responses")
OPENAI_RESPONSES = Where("openai-responses", "openai azure codex")
CODEX = Where("openai-responses", "codex")
OTHER_RESPONSES = Where("openai-responses", "xai groq")
OPENAI = Where("openai-chat openai-responses", "openai azure codex")
MISTRAL = Where("openai-chat", "mistral")
# Mistral's checks go by the model's tokenizer, which only the year and month in a name hint at.
MISTRAL_TO_MID_2025 = Where("openai-chat", "mistral", r"pixtral|open-mi[sx]tral|-2[34]\d\d|-250[1-6]")
MISTRAL_TO_2025 = Where("openai-chat", "mistral", r"pixtral|open-mi[sx]tral|-2[345]\d\d")
MISTRAL_FROM_LATE_2025 = Where("openai-chat", "mistral", r"-2512|-2[6-9]\d\d")
MISTRAL_ELSEWHERE = Where("openai-chat", models=r"(mi[ns]|code|dev|magi|pix)\w*tral")
DEEPSEEK = Where("openai-chat", "deepseek")
MOONSHOT = Where("openai-chat anthropic", "moonshot")
CLAUDE_ON_CHAT = Where("openai-chat openai-responses", models="claude")
"""Claude behind a gateway, which may or may not mend what Claude refuses."""
GEMINI = Where("gemini")
GEMINI_3 = Where("gemini", gemini=FROM_GEMINI_3)
GEMINI_3_6 = Where("gemini", gemini=(3.6, 100))
GEMINI_WIRES = Where("gemini gemini-interactions")
INTERACTIONS = Where("gemini-interactions")
CONVERSE = Where("bedrock-converse")
CONVERSE_CLAUDE = Where("bedrock-converse", models="claude")
COHERE = Where("cohere")
OLLAMA = Where("ollama")
OLLAMA_MESSAGES = Where("anthropic", "ollama")
LOCAL_MESSAGES = Where("anthropic", "ollama llama.cpp")
LOCAL_OPENAI = Where("openai-chat openai-responses", "ollama llama.cpp")

RECORDED = "recordings in pydantic/pydantic-ai"
QUOTED = "several codebases quote the error"
EVIDENT = "the traffic itself shows the loss"
INFERRED = "inferred from other providers"
AS_ANTHROPIC = "inferred from Anthropic's own API"
ANTHROPIC_SDK = "the anthropic SDK's types"
OPENAI_SDK = "the openai SDK's types"
GEMINI_SDK = "the google-genai SDK's types"
GEMINI_GUIDE = "Google's guide to Gemini 3.5 Flash"
COHERE_SDK = "the cohere SDK's types"
BOTOCORE = "botocore's service model"
MISTRAL_COMMON = "mistralai/mistral-common, validator.py"
OLLAMA_SOURCE = "ollama/ollama, api/types.go"
OLLAMA_V1_SOURCE = "ollama/ollama, openai/openai.go"
PROBED = "recordings of Ollama 0.24 and llama.cpp b9222 in tests/live/probes"
CLAUDE_GUIDE = "anthropics/skills, claude-api"
RIG = "recordings in 0xPlaygrounds/rig"
VISION_GUIDE = "platform.claude.com/docs/en/build-with-claude/vision"
ENDS_WITH_MODEL = "Requests ending with a model turn are not supported"
