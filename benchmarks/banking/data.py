"""The items and the starting skill. Banking77 is by PolyAI (Casanueva et al., 2020), under CC BY 4.0."""

import csv
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_SCORED = (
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
_TOP_UPS = (
    "automatic_top_up",
    "pending_top_up",
    "top_up_failed",
    "top_up_reverted",
    "topping_up_by_card",
    "top_up_by_card_charge",
    "top_up_by_bank_transfer_charge",
    "top_up_by_cash_or_cheque",
    "transfer_into_account",
    "balance_not_updated_after_bank_transfer",
)
_CHECKS = (
    "verify_my_identity",
    "why_verify_identity",
    "unable_to_verify_identity",
    "compromised_card",
    "card_payment_not_recognised",
    "direct_debit_payment_not_recognised",
    "extra_charge_on_statement",
    "card_payment_fee_charged",
    "card_not_working",
    "declined_card_payment",
)
INTENTS = {"scored": _SCORED, "top-ups": _TOP_UPS, "checks": _CHECKS}
"""Changes to upper are tried on the last two, so that the first stays a fair test."""


@dataclass(frozen=True)
class Item:
    id: str
    text: str
    intent: str


def starting_skill(intents: Sequence[str]) -> str:
    labels = "".join(f"- {intent}\n" for intent in intents)
    return f"Classify the bank customer's message as one of these intents:\n\n{labels}"


def sample(file: Path, intents: Sequence[str], each: int) -> list[Item]:
    """Return so many messages of each intent, mixed. They are always the same ones."""
    with file.open(encoding="utf-8", newline="") as rows:
        messages = [(row["text"].strip(), row["category"]) for row in csv.DictReader(rows)]
    chance = random.Random(file.name)
    chosen = []
    for intent in intents:
        chosen += chance.sample([message for message in messages if message[1] == intent], each)
    chance.shuffle(chosen)
    return [Item(f"item-{number:03}", text, intent) for number, (text, intent) in enumerate(chosen)]
