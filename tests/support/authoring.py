"""A model in this process for the writers of evals, and the replies that they expect."""

import json

from upper.models.protocol import Message, Reply

BODY = """\
# Greetings

- Always start with `Ahoy`.
- Never say "cheers".
- Ask before you run `gh issue close`.
"""
RULES = {
    "rules": [
        {"quote": "Always start with Ahoy."},
        {"quote": 'Never say "cheers".'},
        {"quote": "Ask before you run `gh issue close`."},
    ]
}


def draft(case_id="ahoy", message="Greet the crew.", **fields):
    return {"id": case_id, "covers": ["R1"], "messages": [message], "must_contain": ["Ahoy"], **fields}


class ScriptedModel:
    name = "scripted"

    def __init__(self, *replies, small=False):
        self.replies, self.small, self.prompts = list(replies), small, []

    def complete(self, request, on_text=None):
        self.prompts.append("\n".join(message.content for message in request.messages))
        return Reply(Message(role="assistant", content=json.dumps(self.replies.pop(0))))
