"""The pytest plugin. Every pytest run imports this module, so all that is heavy is imported on first use."""

import sys
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from warnings import WarningMessage

    from wiretest.plugin.fixture import FixtureSession, ItemSession
    from wiretest.plugin.run_log import RunLog

RUN_LOG: "pytest.StashKey[RunLog]" = pytest.StashKey()
RUNNING: list[pytest.Config] = []
"""The pytest runs of this process, innermost last. A `Session` that a test opens takes its settings."""
SESSION: "pytest.StashKey[ItemSession]" = pytest.StashKey()


def pytest_addoption(parser: pytest.Parser, pluginmanager: pytest.PytestPluginManager) -> None:
    # pytest rewrites the asserts in all of a plugin's package. Ours has none, and where that cannot be
    # cached it takes half a second of each run. `pytest_plugins` would ask for it again.
    getattr(pluginmanager.rewrite_hook, "_must_rewrite", set()).discard("wiretest")
    from wiretest.plugin import scenario_hooks

    pluginmanager.register(scenario_hooks)
    group = parser.getgroup("wiretest")
    group.addoption(
        "--wiretest",
        choices=("replay", "record", "rerecord", "live", "watch"),
        default="replay",
        help="replay: scripts and cassettes only (default). record: also record missing cassettes. "
        "rerecord: record all cassettes anew. live: ask the provider, even in scripted tests, and save nothing. "
        "watch: judge every test's model requests while vcrpy, a mock or the network answers.",
    )
    group.addoption(
        "--wiretest-prune", action="store_true", help="After a full run, delete cassettes and media that no test uses."
    )
    group.addoption(
        "--wiretest-accept-loss",
        action="store_true",
        help="With --snapshot-update or --wiretest=rerecord, also store a lost image, error flag, text or name.",
    )
    parser.addini("wiretest_allow", "Rules to waive.", type="linelist")
    parser.addini("wiretest_ignore", "JSON paths and patterns of volatile values, one a line.", type="linelist")
    parser.addini("wiretest_passthrough", "Hosts to leave alone.", type="linelist")
    parser.addini("wiretest_hosts", "Hosts to judge as a provider: HOST=PROVIDER.", type="linelist")
    parser.addini("wiretest_secrets", "More secrets to remove, one a line.", type="linelist")
    parser.addini("wiretest_headers", "More response headers to keep.", type="linelist")
    parser.addini("wiretest_drift", "What a changed request does: fail (default) or report.", default="fail")
    parser.addini("wiretest_error_marker", "Text that marks a failed result on a wire with no error flag.")
    number: Any = "int" if pytest.version_tuple >= (8, 4) else "string"
    parser.addini("wiretest_max_age", "Fail cassettes older than this many days.", type=number, default=None)
    parser.addini("wiretest_socket_wait", "Seconds that a client may wait on a played WebSocket in vain.")
    parser.addini("wiretest_cassettes", "The cassette folder, from the root directory.", default="cassettes")
    parser.addini("wiretest_artifacts", "The snapshot folder, from the root directory.", default="__artifacts__")


def pytest_configure(config: pytest.Config) -> None:
    from wiretest.plugin.run_log import RunLog

    config.addinivalue_line(
        "markers",
        "wiretest(cassette=None, allow=(), ignore=(), passthrough=(), variables={}, record_errors=False): "
        "turn the fixture on and set its options",
    )
    RUNNING.append(config)
    config.add_cleanup(lambda: RUNNING.remove(config))
    config.stash[RUN_LOG] = RunLog(config)
    config.pluginmanager.register(config.stash[RUN_LOG], "wiretest-run-log")


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    for item in items:
        if isinstance(item, pytest.Function) and (
            "wiretest" in item.fixturenames or item.get_closest_marker("wiretest")
        ):
            # Now, since pyfakefs unloads the modules that are first imported under it.
            import wiretest.plugin.fixture  # noqa: F401

            # Ahead of the test's other fixtures, so that a client built in one finds the dummy keys.
            # Parametrised items share this list, so it is replaced and not changed.
            definitions = item._fixtureinfo.name2fixturedefs
            wider = [
                name for name in item.fixturenames if name in definitions and definitions[name][-1].scope != "function"
            ]
            item.fixturenames = list(dict.fromkeys([*wider, "wiretest", *item.fixturenames]))


@pytest.fixture(name="wiretest")
def _wiretest(request: pytest.FixtureRequest) -> Iterator["FixtureSession"]:
    """The test's open `Session`, with `assert_snapshot`."""
    from wiretest.plugin.fixture import FixtureSession, open_session

    __tracebackhide__ = True
    if watched := request.node.stash.get(SESSION, None):  # The test asked for the fixture only as it ran.
        watched.stop_capturing()
    request.node.stash[SESSION] = session = open_session(request.node, request.config.stash[RUN_LOG])
    session.test_ran = bool(watched and watched.test_ran)
    yield FixtureSession(session)
    session.stop_capturing()


@pytest.hookimpl(wrapper=True)
def pytest_fixture_setup(request: pytest.FixtureRequest) -> Generator[None, Any, Any]:
    __tracebackhide__ = True
    if session := request.node.stash.get(SESSION, None):
        session.supply_credentials()  # Again, since suites often have a fixture that clears provider keys.
    value = yield
    if session and request.fixturename == "tmp_path":
        session.volatile.variables.setdefault("tmp_path", str(value))
    return value


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup(item: pytest.Item) -> Generator[None, Any, None]:
    __tracebackhide__ = True
    if "wiretest" not in getattr(item, "fixturenames", ()):
        if item.config.option.wiretest == "watch":
            _watch(item)
        yield
        return
    from wiretest.plugin.fixture import keys_for_wider_fixtures

    credentials = keys_for_wider_fixtures(item.config)
    try:
        yield from _with_ledger_first(item)
    finally:
        credentials.stop()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, Any, None]:
    """Raise the ledger here and not in the fixture, so that the test is failed and not errored."""
    __tracebackhide__ = True
    if session := item.stash.get(SESSION, None):
        session.supply_credentials()
        session.test_ran = True
    yield from _with_ledger_first(item)
    if session := item.stash.get(SESSION, None):
        session.note_leftovers(more_may_come=True)
        session.raise_problems()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item: pytest.Item) -> Generator[None, Any, None]:
    """Save only once every fixture is torn down, since any of them can still fail the test."""
    __tracebackhide__ = True
    passed = False
    try:
        yield
        passed = True
    finally:
        if credentials := sys.modules.get("wiretest.capture.dummy_keys.variables"):
            credentials.remove_restored_dummies()
        if session := item.stash.get(SESSION, None):
            # A stashed session would keep every body of every test in memory.
            del item.stash[SESSION]
            session.finish(passed=passed)


def _watch(item: pytest.Item) -> None:
    """Open a session around all of a test's fixtures, unless a wider one has opened its own."""
    from wiretest.plugin.failures import open_sessions
    from wiretest.plugin.fixture import open_session

    __tracebackhide__ = True
    if not open_sessions():
        item.stash[SESSION] = open_session(item, item.config.stash[RUN_LOG], is_asked_for=False)


def _with_ledger_first(item: pytest.Item) -> Generator[None, Any, None]:
    """What the ledger holds is likely the cause of whatever else was raised."""
    __tracebackhide__ = True
    try:
        yield
    except BaseException as error:
        if session := item.stash.get(SESSION, None):
            session.raise_problems(error)
        raise


@pytest.hookimpl(tryfirst=True)
def pytest_warning_recorded(warning_message: "WarningMessage") -> None:
    if failures := sys.modules.get("wiretest.plugin.failures"):
        failures.note_warning(warning_message)


def pytest_keyboard_interrupt() -> None:
    from wiretest.plugin.failures import open_sessions

    for session in open_sessions():
        session.test_failed = True


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(
    item: pytest.Item, call: pytest.CallInfo[None]
) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    if "wiretest.session.core" in sys.modules:
        from wiretest.plugin.failures import note_report

        note_report(report, call, item.stash.get(SESSION, None))
    item.config.stash[RUN_LOG].attach(item, report)
    return report
