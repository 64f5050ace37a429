# LiteLLM's proxy, with one model for each wire that it sends on. wiretest sets the variables.
model_list:
  - model_name: to-anthropic
    litellm_params: {model: anthropic/claude-sonnet-4-6, api_base: os.environ/ANTHROPIC_BASE_URL}
  - model_name: to-gemini
    litellm_params: {model: gemini/gemini-3-flash-preview, api_base: os.environ/GEMINI_API_BASE}
  - model_name: to-chat
    litellm_params: {model: openai/gpt-4.1, api_base: os.environ/OPENAI_BASE_URL, use_chat_completions_api: true}
  - model_name: to-responses
    litellm_params: {model: openai/responses/gpt-5.4, api_base: os.environ/OPENAI_BASE_URL}

litellm_settings:
  use_chat_completions_url_for_anthropic_messages: true

general_settings:
  master_key: os.environ/WIRETEST_GATEWAY_KEY
