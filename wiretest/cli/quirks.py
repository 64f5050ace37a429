"""`wiretest quirks`: list the ways in which a script can stream."""

import argparse
from collections.abc import Iterator

from wiretest.cli import CLEAN
from wiretest.wires.quirks import HOSTS, QUIRKS, Quirk


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--markdown", action="store_true", help="print them as a Markdown table")


def run(arguments: argparse.Namespace) -> int:
    print(*(_table() if arguments.markdown else _list()), sep="\n")
    return CLEAN


def _list() -> Iterator[str]:
    for name, quirk in QUIRKS.items():
        yield f"{name}: {quirk.what}\n  on        {_places(quirk)}\n  evidence  {quirk.evidence}"
    yield "\nA host's name stands for its quirks on the request's wire:"
    for host in HOSTS:
        names = [name for name, quirk in QUIRKS.items() if host in " ".join(quirk.hosts.values()).split()]
        yield f"  {host:<12} {', '.join(names)}"


def _table() -> Iterator[str]:
    yield "| quirk | what the server does | wires, with the hosts that do it | evidence |\n|---|---|---|---|"
    for name, quirk in QUIRKS.items():
        yield f"| `{name}` | {quirk.what} | {_places(quirk)} | {quirk.evidence} |"


def _places(quirk: Quirk) -> str:
    wires = (f"{wire} ({', '.join(hosts.split())})" if hosts else wire for wire, hosts in quirk.hosts.items())
    return ", ".join(wires) + ("; plain replies too" if quirk.plain else "")
