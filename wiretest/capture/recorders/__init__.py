"""Works beside other recorders, one a module: sees what they play and record, and changes none of it.

They replace the clients' transports, so their cassettes are the one place where every client's request passes.
"""

import sys


def is_any_active() -> bool:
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
