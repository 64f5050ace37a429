# Sourced by the other scripts, from the top of the checkout.

# Python compiles what it imports, once. That is far less than all that an environment holds.
unset PYTHONDONTWRITEBYTECODE

# make_env NAME ARGUMENT...: install into .venv-NAME, and put it first on PATH.
# The arguments are pip's. Nothing is installed if they, and the files that they name, are as before.
make_env() {
    local folder="$PWD/.venv-$1" python="${PYTHON:-python3}" wanted
    shift
    "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' || {
        echo "Python 3.11 or later is needed. Put it on PATH as python3, or set PYTHON." >&2
        exit 2
    }
    wanted=$({
        echo "$PWD $*"
        "$python" --version
        for file in pyproject.toml "$@"; do if [ -f "$file" ]; then cat "$file"; fi; done
    } | cksum)
    if [ "$(cat "$folder/installed" 2>/dev/null)" != "$wanted" ]; then
        echo "Installing into ${folder##*/} ..." >&2
        if command -v uv >/dev/null && uv --version >/dev/null 2>&1; then
            uv venv --quiet --clear --python "$("$python" -c 'import sys; print(sys.executable)')" "$folder"
            # The tests store no bytecode; see freeze_bytecode.
            if [ "${folder##*/}" = .venv-test ]; then set -- --compile-bytecode "$@"; fi
            VIRTUAL_ENV="$folder" uv pip install --quiet "$@"
        else
            "$python" -m venv --clear "$folder"
            PATH="$folder/bin:$folder/Scripts:$PATH" python -m pip install --quiet --disable-pip-version-check "$@"
        fi
        echo "$wanted" >"$folder/installed"
    fi
    export VIRTUAL_ENV="$folder" PATH="$folder/bin:$folder/Scripts:$PATH"
}

# Tests rewrite a file within one second, and Python could take its old bytecode for current. So none is stored
# from here on, and the many programs that they start find wiretest compiled.
freeze_bytecode() {
    python -m compileall -q wiretest tests/support
    export PYTHONDONTWRITEBYTECODE=1
}

# No real key or endpoint may reach a test or an example.
clear_provider_settings() {
    local name
    for name in $(compgen -e); do
        case "$name" in
        ANTHROPIC_* | AWS_* | AZURE_* | GEMINI_* | GOOGLE_* | OPENAI_* | *_API_KEY) unset "$name" ;;
        esac
    done
    export AWS_EC2_METADATA_DISABLED=true NO_GCE_CHECK=true
}

# The agents and the AI SDK need Node 22, and from 22.18 on Node runs TypeScript files as they are.
has_node() {
    command -v npm >/dev/null && node -e '
        const [major, minor] = process.versions.node.split(".").map(Number);
        process.exit(major > 23 || (major == 23 && minor >= 6) || (major == 22 && minor >= 18) ? 0 : 1)' 2>/dev/null
}

find_node() {
    local folder="$PWD/.venv-node"
    if has_node; then return; fi
    export PATH="$folder/bin:$folder:$PATH"
    if ! has_node && command -v micromamba >/dev/null; then
        echo "Installing Node into ${folder##*/} ..." >&2
        rm -rf "$folder"
        micromamba create --quiet --yes --prefix "$folder" --override-channels --channel conda-forge 'nodejs>=22.18,<23'
        hash -r
    fi
    has_node || {
        echo "This needs Node 22.18 or later, with npm. Put it on PATH, or install micromamba." >&2
        exit 2
    }
}

# on_loopback COMMAND...: where Linux allows it, run other people's code with no network but loopback.
on_loopback() {
    if unshare -rn ip link set lo up 2>/dev/null; then
        unshare -rn sh -c 'ip link set lo up && exec "$@"' sh "$@"
    else
        "$@"
    fi
}
