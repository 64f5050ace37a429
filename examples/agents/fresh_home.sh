# Sourced by each launcher. The agent gets an empty home and working folder, which are removed when it ends.
: "${WIRETEST_MCP_URL:?start this with: wiretest conform -- $0}"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
mkdir "$scratch/home" "$scratch/work" "$scratch/tmp"
cd "$scratch/work"
export HOME="$scratch/home" TMPDIR="$scratch/tmp"
unset "${!XDG_@}" "${!PI_@}" "${!OPENCODE_@}" CODEX_HOME GEMINI_CLI_HOME

# write FILE: standard input becomes that file of the home folder.
write() { mkdir -p "$(dirname "$HOME/$1")" && cat >"$HOME/$1"; }
