"""The work that both sides of a comparison do, and how it is timed."""

from benchmarks.speed.measuring import p50_milliseconds, pass_seconds

# The small corpus and the large one, each with the split that is trained on.
CLASSIFIER_CORPORA = {"sgd-routing": "dev", "skills-70": "train"}
DIALOGUE_CORPORA = {"kdconv": "train", "sgd-chat": "train"}

FINE_TUNING_CORPORA = ("clinc150", "banking77")

BATCH, FINE_TUNING_BATCH = 128, 64
CANDIDATES = 100
_JOINED = 5  # The utterances in a long text.
_TURNS = (2, 20)


def batched(items, size):
    return [items[start : start + size] for start in range(0, len(items), size)]


def training_figures(corpus, work, seconds):
    """`work` has the `count` of its `unit` in a pass, and the `flops` that the plain model spends on them."""
    return {
        f"{corpus}, {work['unit']}/s": work["count"] / seconds,
        f"{corpus}, GFLOP/s": work["flops"] / seconds / 1e9,
    }


def fine_tuning_rows(bench, corpus):
    rows = bench.sample(corpus, "train", bench.size(8, 1) * FINE_TUNING_BATCH)
    return [row for row in rows if row["label"] != "oos"]


def requests(bench):
    """Short and long requests from the test split, as dicts with `text` and `enabled`."""
    rows = bench.sample("skills-70", "test", bench.size(6, 1) * BATCH)
    rows = [{"text": row["text"], "enabled": row.get("enabled", [])} for row in rows]
    texts = [row["text"] for row in rows] * 2
    long = [row | {"text": " ".join(texts[at : at + _JOINED])} for at, row in enumerate(rows[:BATCH])]
    return {"short": rows, "long": long}


def routing_figures(bench, one, many):
    """Time `one(request)` and `many(requests)`, each from text to names."""
    figures = {}
    for length, rows in requests(bench).items():
        alone = rows[: bench.size(len(rows) // 3)]
        seconds = pass_seconds(many, batched(rows, BATCH), bench.repeats)
        figures[f"one {length} text, ms"] = p50_milliseconds(one, alone, bench.repeats)
        figures[f"many {length} texts, utterances/s"] = len(rows) / seconds
    return figures


def prompts(bench):
    """Openings of test dialogues, by their number of turns, and some candidate replies."""
    talks = [[turn["text"] for turn in talk["messages"]] for talk in bench.records("sgd-chat", "test")]
    openings = [talk for talk in talks if len(talk) > max(_TURNS)][: bench.size(20)]
    candidates = [talk[3] for talk in talks if len(talk) > 3][-CANDIDATES:]
    return {turns: [talk[:turns] for talk in openings] for turns in _TURNS}, candidates


def reply_name(turns):
    return f"a reply after {turns} turns, ms"


def rank_name(turns):
    return f"ranking {CANDIDATES} after {turns} turns, ms"


def dialogue_figures(bench, reply, rank):
    """The mean times of `reply(turns)` and `rank(turns, candidates)`, each from text to its answer."""
    (openings, candidates), figures = prompts(bench), {}
    for turns, talks in openings.items():
        jobs = {reply_name(turns): reply, rank_name(turns): lambda talk: rank(talk, candidates)}
        for name, job in jobs.items():
            figures[name] = 1000 * pass_seconds(job, talks, bench.repeats) / len(talks)
    return figures
