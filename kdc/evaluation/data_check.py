"""What a data set holds, and what that will mean for a model trained on it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import median_low
from typing import Any

from kdc.duplicates import fold, text_key
from kdc.evaluation.misreading import conversation_errors, utterance_errors
from kdc.records import OUT_OF_SCOPE, SYSTEM_ROLES, Conversation, Utterance

RARE = 5  # A label with fewer rows than this is rare.
_SHOWN = 5  # Examples in a finding.


@dataclass(frozen=True, slots=True)
class Lengths:
    median: int
    p95: int
    longest: int

    @classmethod
    def of(cls, sizes: Sequence[int]) -> "Lengths":
        ordered = sorted(sizes) or [0]
        return cls(median_low(ordered), ordered[-(len(ordered) // 20) - 1], ordered[-1])


@dataclass(frozen=True, slots=True)
class UtteranceCheck:
    """The statistics of a set of utterances, which are the keys of `kdc check --json`.

    Attributes:
        labels: How many there are, without the out-of-scope ones.
        characters: The median, 95th percentile and greatest length of a text.
        enabled_names: The same for the size of an enabled set.
        label_enabled: The percent of in-scope rows whose label is enabled, or None if no row enables
            anything.
        rare_labels: Those with under 5 rows.
        similar_labels: Those that differ only in case or punctuation.
        conflicts: Texts under several labels, where neither `enabled` nor `history` tells them apart.
        unknown_enabled: Enabled names that are never a label, here or in the first set.
        unseen_labels: Those that the first set lacks.
        leaks: For each earlier set, the rows whose text and history it also has.
        shared_groups: For each earlier set, the groups that it also has.
        errors: The findings that stop training.
    """

    rows: int
    labels: int
    unlabelled: int
    out_of_scope: int
    empty: int
    with_history: int
    characters: Lengths
    enabled_names: Lengths
    label_enabled: float | None
    rare_labels: dict[str, int]
    similar_labels: list[list[str]]
    conflicts: dict[str, list[str]]
    unknown_enabled: list[str]
    unseen_labels: list[str] = field(default_factory=list)
    leaks: dict[str, int] = field(default_factory=dict)
    shared_groups: dict[str, int] = field(default_factory=dict)
    errors: list[str] = field(default_factory=list)

    def findings(self) -> Iterator[str]:
        """What the statistics mean, and what to do about it."""
        yield from self.errors
        if self.unlabelled:
            yield f"Rows without a label: {self.unlabelled:,}. They can be routed, but not trained on."
        if self.empty:
            yield f"Rows without text: {self.empty:,}. A router rejects them."
        if self.labels == 1:
            yield "All in-scope rows have one label. A router can then only accept or reject."
        if self.rare_labels:
            yield f"Labels with under {RARE} rows: {_some(self.rare_labels)}. Their metrics will be rough."
        if self.similar_labels:
            yield f"Labels spelled almost alike: {_some(self.similar_labels)}. Each is a domain of its own."
        if self.conflicts:
            yield (
                f"Texts under several labels, with the same enabled names and history: "
                f"{_some(self.conflicts)}. Unless the domains are duplicates, keep one label for each text."
            )
        if self.unknown_enabled:
            yield f"Enabled names that are never a label: {_some(self.unknown_enabled)}. Check the spelling."
        if self.unseen_labels:
            yield f"Labels that the first set lacks: {_some(self.unseen_labels)}. Their rows count as misses."
        yield from _leak_findings(self.leaks, "Rows")
        for name, count in self.shared_groups.items():
            yield f"Groups that are also in {name!r}: {count:,}. Keep each group in one set."
        if self.labels and not self.out_of_scope:
            yield "No row is labelled oos. Add requests that no domain serves, to measure and tune rejection."
        if self.label_enabled is not None:
            yield f"The label is enabled in {self.label_enabled:.1f}% of in-scope rows. " + (
                "A model will learn to pick only enabled domains. If live users also ask for others, add "
                "such rows."
                if self.label_enabled > 95
                else "A model will trust the enabled names about that much. If the share in live traffic is "
                "lower, expect more requests to go wrongly to an enabled domain."
            )


@dataclass(frozen=True, slots=True)
class ConversationCheck:
    """The statistics of a set of conversations."""

    conversations: int
    messages: int
    speakers: int
    system: int
    empty: int
    with_time: int
    with_parents: int
    with_thread: int
    characters: Lengths
    turns: Lengths
    leaks: dict[str, int] = field(default_factory=dict)  # Conversations whose texts an earlier set has.
    errors: list[str] = field(default_factory=list)  # The findings that stop training.

    def findings(self) -> Iterator[str]:
        """What the statistics mean, and what to do about it."""
        yield from self.errors
        if not self.with_parents and not self.with_thread:
            yield "No message has parents or a thread. Train a linker with --unlabelled; it cannot be scored."
        if not self.speakers:
            yield "No message has a speaker, so a linker has no mentions to go by."
        if not self.with_time:
            yield "No message has a time, so a linker has no pauses to go by."
        yield from _leak_findings(self.leaks, "Conversations")


def check_utterances(sets: Mapping[str, Sequence[Utterance]]) -> dict[str, UtteranceCheck]:
    """Check each named set, and compare it with those before it. The first is taken as the training set."""
    checks: dict[str, UtteranceCheck] = {}
    inputs = {name: list(map(text_key, rows)) for name, rows in sets.items()}
    groups = {name: list({row.group for row in rows if row.group}) for name, rows in sets.items()}
    trained = {name for row in next(iter(sets.values()), ()) for name in (row.label, *row.domains)}
    for name, rows in sets.items():
        in_scope = [row for row in rows if row.label and row.label not in OUT_OF_SCOPE]
        labels = Counter(name for row in in_scope for name in row.domains)
        enabled = {domain for row in rows for domain in row.enabled}
        share = 100 * sum(row.label in row.enabled for row in in_scope) / max(len(in_scope), 1)
        checks[name] = UtteranceCheck(
            rows=len(rows),
            labels=len(labels),
            unlabelled=sum(row.label is None for row in rows),
            out_of_scope=sum(row.label in OUT_OF_SCOPE for row in rows),
            empty=sum(not row.text for row in rows),
            with_history=sum(bool(row.history) for row in rows),
            characters=Lengths.of([len(row.text) for row in rows]),
            enabled_names=Lengths.of([len(set(row.enabled)) for row in rows]),
            label_enabled=share if enabled and in_scope else None,
            rare_labels={label: count for label, count in sorted(labels.items()) if count < RARE},
            similar_labels=_similar([*labels, *OUT_OF_SCOPE]),
            conflicts=_conflicts(rows, inputs[name]),
            unknown_enabled=sorted(enabled - labels.keys() - trained) if labels else [],
            unseen_labels=sorted(labels.keys() - trained),
            leaks=_leaks(inputs, name),
            shared_groups=_leaks(groups, name),
            errors=list(utterance_errors(rows, trained if checks else None)),
        )
    return checks


def check_conversations(sets: Mapping[str, Sequence[Conversation]]) -> dict[str, ConversationCheck]:
    """Check each named set, and compare it with those before it."""
    checks = {}
    texts = {name: list(map(text_key, chats)) for name, chats in sets.items()}
    for name, chats in sets.items():
        messages = [message for chat in chats for message in chat.messages]
        checks[name] = ConversationCheck(
            conversations=len(chats),
            messages=len(messages),
            speakers=len({message.speaker for message in messages} - {None}),
            system=sum(message.role in SYSTEM_ROLES for message in messages),
            empty=sum(not message.text for message in messages),
            with_time=sum(message.time is not None for message in messages),
            with_parents=sum(message.parents is not None for message in messages),
            with_thread=sum(message.thread is not None for message in messages),
            characters=Lengths.of([len(message.text) for message in messages]),
            turns=Lengths.of([len(chat.messages) for chat in chats]),
            leaks=_leaks(texts, name),
            errors=list(conversation_errors(chats)),
        )
    return checks


def _similar(labels: Sequence[str]) -> list[list[str]]:
    spellings = defaultdict(list)
    for label in sorted(labels):
        spellings[re.sub(r"[\s_\-./?]", "", fold(label))].append(label)
    return [alike for alike in spellings.values() if len(alike) > 1]


def _conflicts(rows: Sequence[Utterance], keys: Sequence[str]) -> dict[str, list[str]]:
    firsts: dict[object, Utterance] = {}
    conflicts: dict[str, set[str]] = defaultdict(set)
    for row, key in zip(rows, keys, strict=True):
        if row.label and (first := firsts.setdefault((key, frozenset(row.enabled)), row)).label != row.label:
            conflicts[fold(first.text)] |= {str(first.label), row.label}
    return {text: sorted(labels) for text, labels in sorted(conflicts.items())}


def _leaks(items: Mapping[str, Sequence[Any]], name: str) -> dict[str, int]:
    """How many of the items of set `name` each earlier set has."""
    earlier = list(items)[: list(items).index(name)]
    counts = {other: sum(map(set(items[other]).__contains__, items[name])) for other in earlier}
    return {other: count for other, count in counts.items() if count}


def _leak_findings(leaks: Mapping[str, int], what: str) -> Iterator[str]:
    for name, count in leaks.items():
        yield f"{what} that are also in {name!r}: {count:,}. They make scores look better than on new text."


def _some(items: Sequence[Any] | Mapping[str, Any]) -> str:
    """A count and the first few. `repr` keeps control characters from reaching a terminal."""
    shown = [
        f"{item[:60]!r}: {items[item]!r}" if isinstance(items, Mapping) else repr(item)
        for item in list(items)[:_SHOWN]
    ]
    return f"{len(items):,} ({'; '.join(shown)}{'; …' if len(items) > _SHOWN else ''})"
