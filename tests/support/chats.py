"""A scripted chat model beside a scripted fixer."""

from tests.support.model_server import status


def chat_requests(server):
    return [seen for seen in server.requests if "run_evals" in seen.tools]


def script_chat(server, *replies, change=True, fixer=(), otherwise=None):
    """`replies` go to the conversation and then "Done."; `change` answers whether the user asks for one."""
    queue, patches = list(replies), list(fixer)

    def respond(seen):
        if "run_evals" in seen.tools:
            reply = queue.pop(0) if queue else "Done."
            return reply(seen) if callable(reply) else reply
        if "asks for a change" in seen.system:
            return {"asks_for_a_change": change}
        if "propose_patch" in seen.tools:
            return patches.pop(0) if len(patches) > 1 else patches[0]
        return otherwise(seen) if otherwise else status(400)

    server.respond = respond
