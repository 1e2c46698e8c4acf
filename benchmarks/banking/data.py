"""The items and the starting skill. Banking77 is by PolyAI (Casanueva et al., 2020), under CC BY 4.0."""

import csv
import random
from dataclasses import dataclass
from pathlib import Path

INTENTS = (
    "card_arrival",
    "card_delivery_estimate",
    "order_physical_card",
    "get_physical_card",
    "pending_transfer",
    "transfer_timing",
    "transfer_not_received_by_recipient",
    "declined_transfer",
    "failed_transfer",
    "beneficiary_not_allowed",
)
STARTING_SKILL = "Classify the bank customer's message as one of these intents:\n\n" + "".join(
    f"- {intent}\n" for intent in INTENTS
)


@dataclass(frozen=True)
class Item:
    id: str
    text: str
    intent: str


def sample(file: Path, each: int) -> list[Item]:
    """Return so many messages of each intent, mixed. They are always the same ones."""
    with file.open(encoding="utf-8", newline="") as rows:
        messages = [(row["text"].strip(), row["category"]) for row in csv.DictReader(rows)]
    chance = random.Random(file.name)
    chosen = []
    for intent in INTENTS:
        chosen += chance.sample([message for message in messages if message[1] == intent], each)
    chance.shuffle(chosen)
    return [Item(f"item-{number:03}", text, intent) for number, (text, intent) in enumerate(chosen)]
