"""Notices another recorder in the same test. Each would take requests that the other must see."""

import sys
from typing import Any

from wiretest.capture import ownership
from wiretest.capture.patching import Patch
from wiretest.errors import WiretestError


def _problem(name: str) -> str:
    return (
        f"{name} is active in the same test as wiretest, and only one of them can see each request; "
        "remove its marker, fixture or `use_cassette` from this test (`wiretest import` converts its cassettes)"
    )


_VCR = "vcrpy (or pytest-recording)"


def refuse_active_recorder() -> None:
    if getattr(getattr(sys.modules.get("vcr.patch"), "_bindings", None), "owners", None):
        raise WiretestError(_problem(_VCR))
    if getattr(sys.modules.get("cassetter._state"), "installed", None):
        raise WiretestError(_problem("cassetter"))


def _reporting(name: str) -> Any:
    def wrap(original: Any, _: Any) -> Any:
        def enter(*args: Any, **kwargs: Any) -> Any:
            for route in ownership.candidates():
                route.listener.report(_problem(name))
            return original(*args, **kwargs)

        return enter

    return wrap


PATCHES = [
    Patch("vcr.cassette", "CassetteContextDecorator.__enter__", _reporting(_VCR)),
    Patch("cassetter.config", "acquire_patches", _reporting("cassetter")),
    Patch("cassetter.pytest_plugin.fixtures", "acquire_patches", _reporting("cassetter")),
]
