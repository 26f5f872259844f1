"""Fitting a prompt into a number of tokens."""

from bisect import bisect_left
from collections.abc import Callable, Iterable
from dataclasses import replace
from itertools import accumulate
from typing import Any

from kdc.errors import KdcError
from kdc.hub import ENGLISH
from kdc.prompts import Prompt
from kdc.trimming.choice import Choice
from kdc.trimming.cutting import cut_to_fit
from kdc.trimming.scoring import scores
from kdc.trimming.selection import check_count, positions, ranked
from kdc.trimming.terms import analyzer
from kdc.trimming.tokens import IMAGE_TOKENS, Counter, estimate_tokens
from kdc.trimming.writing import read_writable, written


def trim(
    messages: Any,
    max_tokens: int,
    *,
    count_tokens: Callable[[str], int] = estimate_tokens,
    image_tokens: int = IMAGE_TOKENS,
    recent: int = 0,
    pin: Iterable[int] = (),
    cut_results: bool = False,
    step: int = 0,
    linker: Any = None,
    pretrained: str | None = ENGLISH,
) -> Any:
    """A list of messages or a whole request, in the same shape, with those that fit and matter most.

    Kept messages are the very objects that were given, and a request that fits comes back whole. Otherwise
    these rules hold, and it is a `KdcError` if what must stay does not fit:

    - System and developer messages, compactions, the user's current task and the latest results stay.
    - A call stays with all its results, with the reasoning and text of the same response, and with the user's
      message that led to it.
    - A user's message stays with the last reply to it, so roles alternate if they did.
    - The first message after the system ones is a user's. A greeting before it is dropped, unless it is
      pinned.
    - Anthropic takes a system message only between a user's message and the reply. If all stand there, their
      neighbours stay.

    What cannot be kept valid is refused: an unknown role, content part or nested key, such as Gemini's
    `parts` or an `item_reference`; a call that has no result by the user's next turn; and a result without
    its call, unless the request has a `previous_response_id` or a `conversation`. What the provider holds for
    those two is not counted.

    Args:
        messages: As OpenAI's Chat Completions or Responses, Anthropic's Messages, LangChain, Bedrock's
            Converse or the Vercel AI SDK has them.
        max_tokens: The most that the whole request may take, with its instructions and tools.
        count_tokens: Counts the tokens of a text. The default is an estimate that errs high. Pass the same
            function each time, as counts are cached by it.
        image_tokens: What an image takes, and the least that a file or a recording does. The default is
            1,600. Raise it for models that read images in high resolution.
        recent: How many exchanges before the current one must stay.
        pin: The indices of messages that must stay. A negative one counts from the end.
        cut_results: Whether tool results that must stay may be cut to the greatest common length that fits.
            Each keeps its start and its end, around a line such as `[... 9,120 characters cut ...]`.
        step: Choose anew only when the conversation has grown by this many tokens, leave that many free, and
            only append in between, so that a provider's prompt cache keeps working.
        linker: A `kdc.ReplyLinker`, whose links count too. It needs TensorFlow.
        pretrained: The encoder whose word vectors find synonyms, or None for the words alone.
    """
    counts = {"max_tokens": max_tokens, "image_tokens": image_tokens, "recent": recent, "step": step}
    for name, value in counts.items():
        check_count(name, value)
    if step and step >= max_tokens:
        raise KdcError(f"`step` must be less than `max_tokens`, such as {max_tokens // 4:,}, not {step:,}")
    prompt, counter = read_writable(messages), Counter(count_tokens, image_tokens)
    pinned = positions("pin", pin, len(prompt.items))
    fixed, costs = counter.request(prompt.request), counter.entries(prompt.entries)
    room = max_tokens - fixed
    if sum(costs) <= room:
        return written(prompt, range(len(costs)))

    choice = Choice(prompt.entries, costs, pinned, recent)
    if choice.cost > room:
        kept = choice.indices()
        if cut_results:
            prompt = cut_to_fit(prompt, kept, lambda entries: sum(counter.entries(entries)) <= room)
            costs = counter.entries(prompt.entries)
        if sum(costs[index] for index in kept) > room:
            raise _too_large(prompt, {index: costs[index] for index in kept}, fixed, max_tokens, cut_results)
        return written(prompt, kept)

    if step:
        end = _checkpoint(prompt, costs, step)
        then = replace(prompt, entries=prompt.entries[:end], items=prompt.items[:end])
        earlier = Choice(then.entries, costs, [index for index in pinned if index < end], recent)
        earlier.fill(ranked(scores(then, analyzer(pretrained), linker)), room - step)
        if choice.add([*earlier.indices(), *range(end, len(costs))], room):
            return written(prompt, choice.indices())
    choice.fill(ranked(scores(prompt, analyzer(pretrained), linker)), room)
    return written(prompt, choice.indices())


def _checkpoint(prompt: Prompt, costs: list[int], step: int) -> int:
    """How many messages the first request had that reached the latest multiple of `step` tokens."""
    totals, roles = list(accumulate(costs)), [entry.role for entry in prompt.entries]
    for end in range(bisect_left(totals, totals[-1] // step * step) + 1, len(roles)):
        if roles[end - 1] != "assistant" and roles[end] in ("assistant", "user"):
            return end
    return len(roles)


def _too_large(prompt: Prompt, costs: dict[int, int], fixed: int, limit: int, may_cut: bool) -> KdcError:
    """Name the largest of what must stay."""
    shares = {f"message {index}": cost for index, cost in costs.items()}
    shares["the request's instructions and tools"] = fixed
    largest = max(shares, key=shares.__getitem__)
    remedy = "Raise `max_tokens`, or shorten what must stay"
    if not may_cut and any(prompt.entries[index].result_ids for index in costs):
        remedy += ", or allow cuts in tool results with --cut-results (in Python, cut_results=True)"
    return KdcError(
        f"the system messages, the current task and all else that must stay take {sum(shares.values()):,} "
        f"tokens, {shares[largest]:,} of them for {largest}, and the limit is {limit:,}. {remedy}"
    )
