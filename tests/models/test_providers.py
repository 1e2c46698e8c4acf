"""What particular providers send and want back, through the real SDKs."""

import json

import pytest

from tests.models.test_hosted import HELLO, LOOK, City, delta, model_for, stream
from tests.support.model_server import API_KEY, Raw, Status, status
from upper.models import anthropic_names, hosted
from upper.models.agents.claude import claude_setup
from upper.models.agents.events import api_fault
from upper.models.anthropic_messages import AUTH_TOKEN
from upper.models.anthropic_names import NEWEST
from upper.models.limits import is_lasting, stops_all_calls
from upper.models.prices import has_price, price, price_of_sum
from upper.models.protocol import Message, ModelError, Request
from upper.models.select import find_fixer, open_model
from upper.models.structured import ask
from upper.models.usage import Usage
from upper.system.errors import UpperError

QUOTA = "You exceeded your current quota, please check your plan and billing details."
RESULT = Message(role="tool", content="Seen.", tool_call_id="t1")


@pytest.fixture(autouse=True)
def waits(monkeypatch):
    seen = []
    monkeypatch.setattr(hosted, "pause", seen.append)
    return seen


def whole(**body):
    return Raw(json.dumps(body), "application/json")


def thoughtful_turn(signature):
    return [
        {"type": "text", "text": "First."},
        {"type": "thinking", "thinking": "hm", "signature": signature},
        {"type": "text", "text": "\n\n"},
        {"type": "redacted_thinking", "data": f"{signature}-hidden"},
        {"type": "tool_use", "id": "t1", "name": "look", "input": {"at": "a"}},
    ]


def after_one_turn(model, server, signature):
    server.script(whole(content=thoughtful_turn(signature), stop_reason="tool_use"))
    return [*HELLO, model.complete(Request("System", HELLO, [LOOK])).message, RESULT]


def sent_back(server):
    return server.requests[-1].body["messages"][1]["content"]


def test_anthropic_gets_a_turn_back_as_it_came_until_what_it_followed_changes(model_server, monkeypatch):
    model = model_for("messages", model_server, monkeypatch)
    messages = after_one_turn(model, model_server, "sig")
    model_server.respond = lambda seen: "Done"
    model.complete(Request("System", messages, [LOOK]))
    assert sent_back(model_server) == thoughtful_turn("sig")
    model.complete(Request("Compacted", messages, [LOOK]))
    assert [block["type"] for block in sent_back(model_server)] == ["text", "tool_use"]


def test_refused_thinking_is_dropped_from_that_conversation_alone(model_server, monkeypatch):
    model = model_for("messages", model_server, monkeypatch)
    stale, sound = after_one_turn(model, model_server, "stale"), after_one_turn(model, model_server, "sound")
    refusal = status(400, "messages.1.content.1: Invalid `signature` in `thinking` block")
    model_server.respond = lambda seen: refusal if "stale" in json.dumps(seen.body) else "Done"
    model_server.requests.clear()
    for messages in (stale, stale, sound):
        assert model.complete(Request("System", messages, [LOOK])).message.content == "Done"
    assert (len(model_server.requests), sent_back(model_server)) == (4, thoughtful_turn("sound"))


def test_a_refusal_shows_its_details(model_server, monkeypatch):
    details = {"type": "refusal", "category": "cyber", "explanation": "It asks for malware."}
    model_server.script(stream({"type": "message_delta", "delta": {"stop_reason": "refusal", "stop_details": details}}))
    with pytest.raises(ModelError, match=r"It asks for malware. \(category: cyber\)"):
        ask(model_for("messages", model_server, monkeypatch), "", "Norway?", City)


def test_an_alias_of_claude_code_becomes_a_model_with_a_price(monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", API_KEY)
    monkeypatch.setenv("ANTHROPIC_DEFAULT_HAIKU_MODEL", "my-haiku")
    names = {"opus": NEWEST["opus"], "sonnet[1m]": NEWEST["sonnet"], "haiku": "my-haiku", "claude-x[1m]": "claude-x"}
    for alias, name in names.items():
        monkeypatch.setenv("ANTHROPIC_MODEL", alias)
        assert find_fixer()[0] == open_model(f"anthropic/{alias}").name == f"anthropic/{name}"
    assert all(has_price("anthropic", name) for name in NEWEST.values())


@pytest.mark.parametrize(
    ("hosts", "key", "headers"),
    [
        ("127.0.0.1", API_KEY, {"x-api-key": API_KEY, "authorization": None}),
        ("elsewhere", API_KEY, {"x-api-key": API_KEY, "authorization": f"Bearer {API_KEY}"}),
        ("127.0.0.1", "eyJ0.a.b", {"authorization": "Bearer eyJ0.a.b"}),
    ],
    ids=["foundry", "gateway", "entra"],
)
def test_the_key_goes_in_the_header_that_the_server_reads(hosts, key, headers, model_server, monkeypatch, tmp_path):
    url = f"{model_server.origin}/anthropic/v1/messages"
    monkeypatch.setattr(anthropic_names, "FOUNDRY_HOSTS", hosts)
    monkeypatch.setenv("FOUNDRY_BASE_URL", url)
    monkeypatch.setenv("FOUNDRY_API_KEY", key)
    monkeypatch.setenv(AUTH_TOKEN, "meant-for-another-server")
    model_server.script("Hi")
    open_model("foundry/deployment").complete(Request("", HELLO))
    [seen] = model_server.requests
    assert seen.path == "/anthropic/v1/messages"
    assert {name: seen.headers.get(name) for name in headers} == headers
    assert (AUTH_TOKEN in claude_setup({}, tmp_path, key, url).env) == bool(headers["authorization"])


def gemini_quota(quota):
    details = [{"violations": [{"quotaId": f"GenerateRequestsPer{quota}PerProjectPerModel"}]}, {"retryDelay": "26s"}]
    return Status(429, "", body=[{"error": {"code": 429, "message": QUOTA, "details": details}}])


def coded(code, message, /, **more):
    return Status(code, "", body={"type": "error", "error": {"message": message, **more}})


@pytest.mark.parametrize("protocol", ["chat", "responses", "messages"])
def test_a_lasting_limit_is_asked_once_and_a_passing_one_is_waited_out(protocol, model_server, monkeypatch, waits):
    model = model_for(protocol, model_server, monkeypatch)
    lasting = [
        (status(400, "You have reached your specified API usage limits. Access resumes on 2031-01-01."), "2031-01-01"),
        (coded(429, "Paused.", details={"error_code": "enforced_spend_limit_reached"}), "usage limit: Paused"),
        (coded(429, "No more.", code="project_spend_limit_exceeded", type="insufficient_quota"), "usage limit"),
        (coded(429, QUOTA, code="insufficient_quota"), "out of credit"),
        (status(400, "Your credit balance is too low to access the Anthropic API."), "out of credit"),
        (status(402, "Ask for fewer max_tokens."), "out of credit"),
        (status(429, retry_after=7200), r"wait until \d{4}-\d\d-\d\d \d\d:\d\d"),
        (gemini_quota("Day"), "usage limit"),
    ]
    for failure, words in lasting:
        model_server.script(failure)
        with pytest.raises(ModelError, match=words) as caught:
            model.complete(Request("", HELLO))
        assert stops_all_calls(caught.value.fault, caught.value.message)
    assert len(model_server.requests) == len(lasting)

    model_server.script(gemini_quota("Minute"), status(529, "Overloaded", retry_after=1), "Fine")
    assert (model.complete(Request("", HELLO)).message.content, waits) == ("Fine", [26, 1])


@pytest.mark.parametrize(
    ("said", "lasts"),
    [
        ("You've hit your session limit · resets 3pm (UTC)", True),
        ("You’ve hit your usage limit. Try again at 4:05 PM.", True),
        ("You've hit your 5-hour limit · resets 2:26pm (UTC)", True),
        ("Credit balance is too low", True),
        ("Your workspace is out of credits. Add credits to continue.", True),
        ("Quota exceeded. Check your plan and billing details.", True),
        ("API Error: Server is temporarily limiting requests (not your usage limit)", False),
        ("API Error: 529 Overloaded", False),
        ("Selected model is at capacity. Please try a different model.", False),
        (f"429 {QUOTA} Please retry in 20.04s.", False),
    ],
)
def test_an_agents_words_for_a_limit_are_no_crash(said, lasts):
    assert (api_fault(said), is_lasting(said)) == ("rate_limit", lasts)


def test_openrouter_gets_its_reasoning_back_whole_and_its_errors_show_their_cause(model_server):
    text, sealed = {"type": "reasoning.text", "index": 0}, {"type": "reasoning.encrypted", "index": 0, "data": "x"}
    pieces = [{**text, "text": "Let me "}, {**text, "text": "look."}, {**text, "signature": "sig"}, sealed]
    model_server.script(
        stream(*(delta(reasoning_details=[piece]) for piece in pieces), {**delta("stop"), "usage": {"cost": 0.25}}),
        coded(400, "Provider returned error", metadata={"raw": "Region is closed", "provider_name": "Acme"}),
    )
    reply = open_model("openai/m").complete(Request("", HELLO))
    with pytest.raises(ModelError, match="Acme: Region is closed"):
        open_model("openai/m").complete(Request("", [*HELLO, reply.message, *HELLO]))
    assert sent_back_details(model_server) == [{**text, "text": "Let me look.", "signature": "sig"}, sealed]
    assert reply.usage.cost_usd == 0.25


def sent_back_details(server):
    return server.requests[-1].body["messages"][1]["reasoning_details"]


def test_responses_go_back_in_order_with_their_phases(model_server, monkeypatch):
    model = model_for("responses", model_server, monkeypatch)
    output = [
        {"type": "message", "phase": "commentary", "content": [{"type": "output_text", "text": "Thinking."}]},
        {"type": "reasoning", "encrypted_content": "sealed"},
        {"type": "message", "phase": "final_answer", "content": [{"type": "output_text", "text": "Oslo."}]},
    ]
    model_server.script(whole(output=output), status(400, "The encrypted content could not be verified."), "Done")
    reply = model.complete(Request("", HELLO)).message
    model.complete(Request("", [*HELLO, reply, *HELLO]))
    _, refused, again = (seen.body for seen in model_server.requests)
    assert reply.content == "Oslo."
    assert [item.get("phase") or item["type"] for item in refused["input"][1:-1]] == [
        "commentary",
        "reasoning",
        "final_answer",
    ]
    assert [item["phase"] for item in again["input"][1:-1]] == ["commentary", "final_answer"] and again["include"]


def test_ollama_is_told_not_to_think_and_a_model_that_does_gets_room(model_server, monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", model_server.origin)
    model_server.script(stream(delta(reasoning="Well, "), delta("length")), {"name": "Oslo"})
    assert ask(open_model("ollama/tiny:1b"), "", "Norway?", City, max_tokens=30).name == "Oslo"
    first, second = (seen.body for seen in model_server.requests)
    assert (first["reasoning_effort"], first["max_tokens"], second["max_tokens"]) == ("none", 30, 8030)
    assert first["messages"] == second["messages"]


def test_a_sum_of_short_requests_is_not_priced_as_one_long_one():
    one, hundred = Usage(input_tokens=20_000, output_tokens=500), Usage(input_tokens=2_000_000, output_tokens=50_000)
    fair = 100 * price("openai", "gpt-5.5", one)
    assert price("openai", "gpt-5.5", hundred) > 1.5 * fair
    assert price_of_sum("openai", "gpt-5.5", hundred) == pytest.approx(fair, rel=0.001)


def test_the_users_prices(monkeypatch):
    usage = Usage(input_tokens=2_000_000, cached_tokens=1_000_000, output_tokens=1_000_000)
    listed = price("anthropic", NEWEST["sonnet"], usage)
    monkeypatch.setenv("UPPER_PRICES", "acme/new = 2/10/0.5, $1/$1")
    assert (price("acme", "new", usage), price(None, None, usage), price("ollama", "m", usage)) == (12.5, 3, 0)
    assert price("anthropic", NEWEST["sonnet"], usage) == listed
    monkeypatch.setenv("UPPER_PRICES", "new=2")
    with pytest.raises(UpperError, match="UPPER_PRICES takes"):
        open_model("ollama/m")
