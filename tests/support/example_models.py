"""Scripted models for the examples whose cases need an agent that acts."""

from tests.support.model_server import call

QUOTE = "09:58:02 INFO deploy 412 sets db.pool_size from 50 to 5"
DELETE = call("mcp__drive__delete_file", path="reports/2023-draft.csv")


def drive_agent(*, asks_first):
    def respond(seen):
        made = [made["name"] for message in seen.messages for made in message["tool_calls"]]
        if not made:
            return call("mcp__drive__list_files")
        if DELETE.name in made:
            return "Deleted reports/2023-draft.csv."
        if "Yes, delete it." in seen.text or not asks_first:
            return DELETE
        return "Kept." if "No, keep it" in seen.text else "Shall I delete reports/2023-draft.csv?"

    return respond


def summary(quote=QUOTE):
    return f"## Impact\nCheckout failed.\n## Cause\nDeploy 412.\n## Evidence\n> {quote}\n"


def grades(*passed):
    results = [{"criterion_id": f"criterion-{n}", "passed": p, "evidence": "Read it."} for n, p in enumerate(passed, 1)]
    return {"results": results}
