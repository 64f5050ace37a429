#!/usr/bin/env bash
# wiretest conform -- examples/agents/opencode.sh anthropic/claude-sonnet-4-6
set -eu
source "$(dirname "$0")/fresh_home.sh"

write .config/opencode/opencode.json <<EOF
{"autoupdate": false, "share": "disabled", "permission": "allow",
 "mcp": {"shop": {"type": "remote", "url": "$WIRETEST_MCP_URL", "oauth": false}},
 "provider": {
  "anthropic": {"options": {"baseURL": "$ANTHROPIC_BASE_URL/v1"}},
  "openai": {"options": {"baseURL": "$OPENAI_BASE_URL"}},
  "google": {"options": {"baseURL": "$GOOGLE_GEMINI_BASE_URL/v1beta", "apiKey": "dummy"}},
  "chat": {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": "$OPENAI_BASE_URL", "apiKey": "dummy"},
           "models": {"gpt-4.1": {"attachment": true,
                                  "modalities": {"input": ["text", "image", "pdf"], "output": ["text"]}}}}
}}
EOF
export OPENCODE_DISABLE_{AUTOUPDATE,MODELS_FETCH,DEFAULT_PLUGINS,LSP_DOWNLOAD,CLAUDE_CODE}=1 npm_config_offline=true
opencode run --pure -m "$1" "$WIRETEST_PROMPT"
