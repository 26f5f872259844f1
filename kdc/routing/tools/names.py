"""The names that tools go by, beside their domains' own.

A tool of a server is the domain `server/name`. Labels and enabled sets may also spell it as `name`,
`server__name` or `mcp__server__name`, or with `_`, `.` or `-` between the two, unless that could be another
tool as well.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

from kdc.records import Utterance

# How clients join a server's name to a tool's, as LLM APIs allow no slash.
_JOINED = ("{}__{}", "mcp__{}__{}", "{}_{}", "{}.{}", "{}-{}")


def prefixes(server: str) -> tuple[str, ...]:
    """What the names of a server's tools may begin with."""
    return f"{server}/", *(form.format(server, "") for form in _JOINED[:2])


class ToolNames:
    """`files/search` is also `files__search` and `search`, unless that could be another domain too.

    Args:
        domains: All of a router's.
        tools: Those of them that are tools.
    """

    def __init__(self, domains: Iterable[str], tools: Iterable[str]) -> None:
        self.domains = frozenset(domains)
        meanings, servers = defaultdict[str, set[str]](set), defaultdict[str, list[str]](list)
        for domain in tools:
            for at in (at for at, sign in enumerate(domain) if sign == "/"):
                server, name = domain[:at], domain[at + 1 :]
                servers[server].append(domain)
                for alias in (name, *(form.format(server, name) for form in _JOINED)):
                    meanings[alias].add(domain)
        self.servers = {name: members for name, members in servers.items() if name}
        self.aliases = {
            alias: found.pop()
            for alias, found in meanings.items()
            if alias and len(found) == 1 and alias not in self.domains
        }

    @classmethod
    def of(cls, metadata: dict[str, Any]) -> Self:
        return cls(metadata["domains"], metadata.get("tools", ()))

    def __contains__(self, name: object) -> bool:
        return name in self.domains or name in self.aliases

    def resolve(self, name: str) -> str:
        return self.aliases.get(name, name)

    def groups(self, domains: Sequence[str]) -> dict[str, list[int]]:
        """The places of the domains that each name enables. A domain goes before a server of its name."""
        numbers = {name: number for number, name in enumerate(domains)}
        groups = {alias: [name] for alias, name in self.aliases.items()} | self.servers
        return {name: [numbers[each] for each in own] for name, own in groups.items()} | {
            name: [number] for name, number in numbers.items()
        }

    def resolved(self, row: Utterance) -> Utterance:
        """The row with its domains' own names as labels."""
        if self.aliases.keys().isdisjoint(row.domains):
            return row
        labels = tuple(map(self.resolve, row.domains))
        return replace(row, label=labels[0], labels=row.labels and labels)
