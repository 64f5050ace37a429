"""Tells whether another recorder is at work, without importing one."""

import sys


def is_recorder_active() -> bool:
    """Tell by their patches, since a recorder can have begun before wiretest was watching."""
    modules = sys.modules
    if "vcr.patch" in modules and (
        is_vcr_stub(modules["http.client"].HTTPConnection)
        or getattr(getattr(modules["vcr.patch"], "_bindings", None), "owners", None)
    ):
        return True
    return bool(getattr(modules.get("cassetter._state"), "installed", None))


def is_vcr_stub(connection_class: type) -> bool:
    return connection_class.__module__.startswith("vcr.")
