#!/usr/bin/env bash
# wiretest conform -- examples/agents/pi.sh anthropic/claude-sonnet-4-6
set -eu
source "$(dirname "$0")/fresh_home.sh"

write .pi/agent/models.json <<EOF
{"providers": {
  "anthropic": {"baseUrl": "$ANTHROPIC_BASE_URL"},
  "openai": {"baseUrl": "$OPENAI_BASE_URL"},
  "google": {"baseUrl": "$GOOGLE_GEMINI_BASE_URL/v1beta"},
  "chat": {"baseUrl": "$OPENAI_BASE_URL", "api": "openai-completions", "apiKey": "dummy",
           "models": [{"id": "gpt-4.1", "input": ["text", "image"]}]}
}}
EOF
# Without `exposure`, the model is not offered the tools themselves.
write .pi/agent/mcp.json <<EOF
{"mcpServers": {"shop": {"url": "$WIRETEST_MCP_URL", "exposure": "direct"}}}
EOF
export PI_OFFLINE=1 PI_TELEMETRY=0 PI_SKIP_VERSION_CHECK=1
pi -p --no-session --model "$1" "$WIRETEST_PROMPT"
