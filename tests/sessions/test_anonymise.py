"""Personal details go, and what a fault may depend on stays."""

import re

import pytest

from upper.sessions.anonymise import Anonymiser
from upper.sessions.personal import passes_luhn


def anonymised(text, **options):
    return Anonymiser([text], **options).text(text)


@pytest.mark.parametrize(
    ("text", "details"),
    [
        ("Mail dana.reyes@northwind.io, and thank Dana.", ["dana", "reyes", "northwind"]),
        ("Call +44 20 7946 0958 or (415) 555-2671.", ["7946", "555-2671"]),
        ("IBAN DE89 3704 0044 0532 0130 00, SSN 078-05-1120", ["3704", "05-1120"]),
        ('{"id": 1, "customer_name": "José Núñez", "phone": "0301234567"}', ["José", "Núñez", "1234567"]),
        ("first name;address\nIngrid;12 Linden Street\n", ["Ingrid", "Linden"]),
        ("| Patient | Dose |\n|---|---|\n| Tom Akers | 3 |", ["Tom", "Akers"]),
        ("Dear Ms. Okafor, my name is Piet Smit.", ["Okafor", "Piet", "Smit"]),
        ("姓名：张伟，电话13812345678。请告诉张伟", ["张伟", "12345678"]),
        ("From 93.184.216.34, in /Users/dreyes/work", ["93.184", "dreyes"]),
        ("-----BEGIN RSA PRIVATE KEY-----\nMIIEow\nsecondline\n-----END RSA PRIVATE KEY-----", ["secondline"]),
    ],
)
def test_details_are_replaced(text, details):
    result = anonymised(text).lower()
    assert [detail for detail in details if detail.lower() in result] == []


@pytest.mark.parametrize(
    "text",
    [
        "The total should be 1,204.50 or +1200.50, as of 2026-03-31 12:30:45.",
        "GET /home/index.html from https://shop.test/home/sale/today",
        "name,amount\nDesk,1200.00\nCable,4.50\n",
        "Version 1.2.3 on 127.0.0.1, order 1234567890123, at 1798286033109, git@github.com:a/b.git",
    ],
)
def test_other_text_stays(text):
    assert anonymised(text) == text


def test_a_replacement_has_the_shape_of_the_original():
    row = anonymised('customer,card\n"O\'Brien, Zoë",4111 1111 1111 1111\n').splitlines()[1]
    assert re.fullmatch(r"\"[A-Z]'[A-Z][a-z]{4}, [A-Z][a-z][^\x00-\x7f]\",41\d\d( \d{4}){3}", row)
    assert [part for part in ("Brien", "Zoë", "1111 1111") if part in row] == []
    assert passes_luhn(row[-19:])


def test_ordinary_words_and_the_skills_own_words_stay():
    result = anonymised("customer: Mark Amount\nmark the Amount", public="the amount column")
    assert result.endswith(" Amount\nmark the Amount")
    assert "Mark" not in result
