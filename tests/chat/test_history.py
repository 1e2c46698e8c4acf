from tests.support.chats import chat_requests, script_chat
from tests.support.repairs import FIXER
from tests.support.skills import write_skill
from upper.chat.session import Chat
from upper.repair.manual import draft


def test_a_chat_only_adds_to_what_the_model_has_seen(upper, model_server, tmp_path, monkeypatch):
    """Thinking is signed together with the system prompt and the history, so a change must come after them."""
    answer = Chat.answer

    def ask_twice(chat, request):
        answer(chat, request)
        draft(chat.context.location, chat.context.options)
        return answer(chat, "and now?")

    monkeypatch.setattr(Chat, "answer", ask_twice)
    script_chat(model_server)
    upper("chat", write_skill(tmp_path / "greet"), "-m", "hello", *FIXER)
    first, second = chat_requests(model_server)
    assert (second.system, second.messages[0]) == (first.system, first.messages[0])
    assert "No repair is open" in first.system and "upper/greet-1" in second.messages[-1]["content"]
