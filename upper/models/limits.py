"""Tell a limit that lasts, such as a plan's or an empty balance, from one that passes in seconds."""

import re

# How upper words these limits once it has seen a provider's whole error.
OUT_OF_CREDIT, AT_LIMIT, MUST_WAIT = "is out of credit", "has reached a usage limit", "asks to wait until"
# The other wordings are those of the providers' APIs, of Claude Code and of Codex.
_NO_CREDIT = re.compile(
    r"insufficient.(quota|balance|credits)|credit.balance|out of (usage )?credit|billing_error|payment required"
    r"|quota exceeded\. check your plan|exceeded your current quota|(status|error|HTTP)\W{0,3}402\b",
    re.IGNORECASE,
)
_USED_UP = re.compile(
    r"(usage|spend|spending).(limit|cap)|(hit|reached) your .{0,40}limit|limit . resets|out of (extra )?usage"
    r"|(session|weekly|monthly|hour|key) limit (reached|exceeded)",
    re.IGNORECASE,
)
_FOR_THE_DAY = re.compile(r"per day \([RT]PD\)|PerDay|per-day|daily (limit|quota)|limit: 0, model")
# Gemini words its limit per minute just as OpenAI words an empty balance.
_PASSING = re.compile(
    r"per.?min|retry.?delay|retry in [\d.]+m?s|ai\.google\.dev|not your usage limit|your rate limit", re.IGNORECASE
)


def is_lasting(complaint: str) -> bool:
    """Whether a provider's or an agent's complaint is of a limit that no retry will outwait."""
    if any(words in complaint for words in (OUT_OF_CREDIT, AT_LIMIT, MUST_WAIT)) or _FOR_THE_DAY.search(complaint):
        return True
    if _PASSING.search(complaint):
        return False
    return bool(_NO_CREDIT.search(complaint) or _USED_UP.search(complaint))


def is_out_of_credit(complaint: str) -> bool:
    """Whether the limit lasts until someone pays."""
    if _FOR_THE_DAY.search(complaint) or _USED_UP.search(complaint):
        return False
    return is_lasting(complaint) and bool(_NO_CREDIT.search(complaint))


def stops_all_calls(fault: str | None, message: str) -> bool:
    """Whether a model's or a trial's failure is a lasting limit. Other faults may only quote such words."""
    return fault in ("rate_limit", "auth") and is_lasting(message)
