"""Small made-up corpora, filled in from templates. Every call gives the same records."""

import random
from datetime import datetime, timedelta

from kdc.records import Conversation, Message, Tool, Utterance

_SLOTS = {
    "city": "Oslo|Lima|Cairo|Paris|Tokyo|Dublin|Madrid|Nairobi|Seoul|Boston",
    "day": "today|tomorrow|tonight|on Monday|on Friday|on Sunday",
    "hour": "six|seven|eight|nine|ten|eleven",
    "place": "the airport|the station|the office|the museum|the harbour|the stadium",
    "genre": "jazz|rock|soul|folk|reggae|blues",
    "topping": "cheese|mushroom|pepperoni|spinach|olive|ham",
    "room": "kitchen|bedroom|hall|garage|bathroom",
    "subject": "sport|business|science|world|local",
    "dish": "soup|curry|pancakes|risotto|noodles|salad|dumplings|lasagne",
    "account": "savings|current|joint|credit card",
}

# Duplicate skills share their requests, so only the user's enabled set tells them apart.
_REQUESTS = {
    ("sky_a", "sky_b"): "will it rain {day}|will it rain in {city}|what is the weather in {city}"
    "|how cold is it {day}|do I need an umbrella {day}|forecast for {city} {day}|is it sunny outside",
    ("cabs_a", "cabs_b"): "get me a taxi to {place}|book a cab for {hour}|I need a ride to {place} {day}"
    "|how much is a taxi to {place}|where is my driver|cancel my ride|call a cab",
    ("tunes_a", "tunes_b"): "play some {genre}|put on a {genre} playlist|skip this song|who sings this"
    "|play {genre} music in the {room}|turn the music up|shuffle my albums",
    ("pizza",): "order a pizza|order a large {topping} pizza|deliver a {topping} pizza at {hour}"
    "|where is my pizza|add extra {topping} to my order|send a pizza to {place}",
    ("alarm",): "wake me at {hour}|set an alarm for {hour} {day}|cancel my alarm|snooze for {hour} minutes"
    "|start a timer for {hour} minutes|when is my next alarm",
    ("lights",): "turn on the {room} lights|turn off the {room} lamp|dim the lights|make the {room} brighter"
    "|switch the lights off at {hour}|is the {room} light on",
    ("news",): "read the {subject} news|what happened in {city} today|give me the headlines"
    "|any {subject} stories|latest news from {city}|play my morning briefing",
    ("recipes",): "how do I make {dish}|find a recipe for {dish}|what can I cook with {topping}"
    "|ingredients for {dish}|what should I cook {day}|read the next step",
    ("bank",): "what is my {account} balance|move {hour} dollars to my {account} account|freeze my card"
    "|how much did I spend in {city}|pay my bill {day}|list my recent payments",
}
_TOOLS = {
    "get_forecast": "Get the weather forecast for a city.",
    "book_taxi": "Book a ride from one address to another.",
    "play_music": "Play a song, an album or a playlist.",
    "order_food": "Have a meal delivered from a restaurant.",
    "set_alarm": "Set an alarm or a timer.",
    "set_lights": "Switch a room's lights on or off, or change their brightness.",
    "read_news": "Read the latest headlines on a subject.",
    "get_balance": "Get the balance of a bank account.",
}
_OPENINGS = ("", "", "", "", "please ", "hey ", "ok ", "um ")

# For each detail: how the assistant asks for it, how the user gives it, and how either recalls it.
_DETAILS = {
    "city": ("where are you going?", "I am going to {city}", "which city was it?", "you go to {city}"),
    "dish": ("what will you eat?", "I would like {dish}", "what did I order?", "you ordered {dish}"),
    "hour": ("when should I wake you?", "wake me at {hour}", "when is my alarm?", "it rings at {hour}"),
    "genre": ("what music do you like?", "I like {genre}", "what will you play?", "I will play {genre}"),
}

# For each trouble: how it is reported, the advice, and what came of that.
_TROUBLES = (
    ("my disk is full, any ideas?", "empty the package cache", "that freed some space"),
    ("why does my wifi keep dropping?", "turn off power saving", "the signal holds now"),
    ("there is no sound, can anyone help?", "unmute it in the mixer", "I can hear music again"),
    ("how do I add a printer?", "install its driver first", "a test page came out"),
    ("the screen stays black, what now?", "boot in safe mode", "I see a login prompt"),
    ("is there a way to reset a password?", "use the recovery shell", "I am back in"),
)
_NICKS = (
    "otter",
    "heron",
    "Lynx",
    "moth_",
    "newt42",
    "Puffin",
    "vole",
    "wren",
    "yak",
    "gecko",
    "ibis",
    "koi",
)


def demo_tools() -> list[Tool]:
    return [Tool(name, description) for name, description in _TOOLS.items()]


def demo_utterances() -> list[Utterance]:
    """2,000 requests to 12 skills from 250 simulated users, who have the skill enabled in about 85%."""
    draw = random.Random(0)
    rows = []
    for user in range(250):
        topics = draw.sample(list(_REQUESTS), len(_REQUESTS))
        enabled = {topic: draw.choice(topic) for topic in topics[: draw.randint(1, 5)]}
        for _ in range(8):
            among = list(enabled) if draw.random() < 0.85 else topics[len(enabled) :]
            (topic,) = draw.choices(among, weights=[len(duplicates) for duplicates in among])
            text = draw.choice(_OPENINGS) + _one_of(_REQUESTS[topic], draw).format_map(_slots(draw))
            label = enabled.get(topic) or draw.choice(topic)
            rows.append(Utterance(text, label, tuple(sorted(enabled.values())), group=f"user-{user}"))
    return rows


def demo_conversations() -> list[Conversation]:
    """300 dialogues in which the assistant's last turn repeats a detail from one earlier turn."""
    draw = random.Random(0)
    conversations = []
    for number in range(300):
        details = draw.sample(list(_DETAILS.values()), draw.randint(2, 3))
        turns = ["help me plan my trip", *(turn for detail in details for turn in detail[:2])]
        turns += ["anything else?", *draw.choice(details)[2:]]
        slots = _slots(draw)
        messages = tuple(
            Message(turn.format_map(slots), speaker=("user", "assistant")[index % 2])
            for index, turn in enumerate(turns)
        )
        conversations.append(Conversation(messages, id=f"demo-{number}"))
    return conversations


def demo_chats() -> list[Conversation]:
    """40 logs of a help channel, where up to three threads run at once and some replies name nobody."""
    draw = random.Random(0)
    return [Conversation(_channel(draw), id=f"channel-{number}") for number in range(40)]


def _channel(draw: random.Random) -> tuple[Message, ...]:
    nicks, now = draw.sample(_NICKS, len(_NICKS)), datetime(2026, 3, 1, 10)
    threads = []
    for question, advice, outcome in draw.sample(_TROUBLES, len(_TROUBLES)):
        asker, helper = nicks.pop(), nicks.pop()
        advice = draw.choice([advice, f"{asker}: {advice}"])
        turns = [(asker, question), (helper, advice), (asker, outcome), (asker, f"thanks {helper}")]
        threads.append([(*turn, question) for turn in turns])
    messages, latest = list[Message](), dict[str, int]()
    while threads := [thread for thread in threads if thread]:
        speaker, text, topic = draw.choice(threads[:3]).pop(0)
        now += timedelta(seconds=draw.randint(5, 60))
        messages.append(Message(text, speaker, now, (latest.get(topic, len(messages)),)))
        latest[topic] = len(messages) - 1
    return tuple(messages)


def _slots(draw: random.Random) -> dict[str, str]:
    return {slot: _one_of(values, draw) for slot, values in _SLOTS.items()}


def _one_of(choices: str, draw: random.Random) -> str:
    return draw.choice(choices.split("|"))
