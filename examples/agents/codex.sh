#!/usr/bin/env bash
# wiretest conform -- examples/agents/codex.sh gpt-5.4
set -eu
source "$(dirname "$0")/fresh_home.sh"

write .codex/config.toml <<EOF
check_for_update_on_startup = false
openai_base_url = "$OPENAI_BASE_URL"
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false }
mcp_servers.shop = { url = "$WIRETEST_MCP_URL", required = true, default_tools_approval_mode = "approve" }
EOF
CODEX_API_KEY=$OPENAI_API_KEY codex exec --skip-git-repo-check -m "$1" "$WIRETEST_PROMPT"
