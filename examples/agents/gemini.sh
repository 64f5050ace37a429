#!/usr/bin/env bash
# wiretest conform -- examples/agents/gemini.sh gemini-3-flash-preview
set -eu
source "$(dirname "$0")/fresh_home.sh"

# Gemini CLI reads GOOGLE_GEMINI_BASE_URL itself. Its tools come over stdio here, to show that form.
write .gemini/settings.json <<EOF
{"security": {"auth": {"selectedType": "gemini-api-key"}},
 "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
 "privacy": {"usageStatisticsEnabled": false}, "telemetry": {"enabled": false},
 "mcpServers": {"shop": {"command": "wiretest", "args": ["mcp", "$WIRETEST_MCP_URL"], "trust": true}}}
EOF
export GEMINI_CLI_TRUST_WORKSPACE=true
gemini -m "$1" -p "$WIRETEST_PROMPT"
