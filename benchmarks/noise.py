"""How many of the requests that a router gets right are lost to each kind of noise.

python benchmarks/noise.py MODEL ROWS
"""

import argparse
import random
import string

from common import table

import kdc
from kdc.splitting import sample

ROWS = 1_000
EMOJI = "🙂😀🙏👍😅🤔🔥❤️😊😭"
GREETINGS = ("hi, ", "Hello! ", "hey there ", "good morning, ", "Hi team. ")
SIGN_OFFS = (", thanks", ". Thank you!", " thx", ". Cheers, Sam", " thanks in advance")
ASIDES = (
    "I am not sure whether this is the right place for it.",
    "My cousin has used this for ages and keeps going on about it.",
    "It has been a rather long week for all of us here.",
    "I tried to sort this out by myself but did not get very far.",
    "Sorry if somebody has brought this up before.",
    "The kids are finally asleep, so I have a moment to write.",
    "I am quite new to all of this, so bear with me.",
)


def typo(text, draw):
    """One letter of a word of four or more is dropped, doubled, replaced or swapped with the next."""
    words = text.split()
    if long := [n for n, word in enumerate(words) if len(word) >= 4 and word.isalpha()]:
        word = words[n := draw.choice(long)]
        at = draw.randrange(len(word) - 1)
        here, after = word[at], word[at + 1]
        changed = draw.choice(
            [after, here * 2 + after, draw.choice(string.ascii_lowercase) + after, after + here]
        )
        words[n] = word[:at] + changed + word[at + 2 :]
    return " ".join(words)


def joined(text, draw):
    spaces = [at for at, character in enumerate(text) if character == " "]
    return text[: (at := draw.choice(spaces))] + text[at + 1 :] if spaces else text


def preamble(draw):
    """At least 40 words."""
    text = ""
    for aside in draw.sample(ASIDES, len(ASIDES)):
        text += f"{aside} " * (len(text.split()) < 40)
    return text


NOISE = {
    "An emoji": lambda text, draw: f"{text} {draw.choice(EMOJI)}",
    "A mention": lambda text, draw: f"<@U{draw.randrange(16**9):09X}> {text}",
    "A link": lambda text, draw: f"{text} https://example.com/p/{draw.randrange(10**6)}",
    "A typo": typo,
    "Two words joined": joined,
    "A greeting and a sign-off": lambda text, draw: draw.choice(GREETINGS) + text + draw.choice(SIGN_OFFS),
    "40 words of preamble": lambda text, draw: preamble(draw) + text,
    "The same without punctuation": lambda text, draw: (
        preamble(draw).replace(".", "").replace(",", "") + text
    ),
}


def lost(model, rows):
    def right(rows):
        return [
            row for row, route in zip(rows, model.route_all(rows), strict=True) if route.domain == row.label
        ]

    rows, draw = right(sample(rows, ROWS, 0)), random.Random(0)
    return {
        name: 100
        - 100 * len(right([kdc.Utterance(add(row.text, draw), row.label) for row in rows])) / len(rows)
        for name, add in NOISE.items()
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", help="a router's .keras file")
    parser.add_argument("rows", help="labelled requests")
    given = parser.parse_args()
    table(["Noise", "Lost, %"], lost(kdc.load(given.model), kdc.read_utterances(given.rows)).items())
