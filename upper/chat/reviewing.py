"""The chat's action that opens the review page."""

from upper.chat.context import ChatContext
from upper.chat.looking import Nothing
from upper.chat.results import told
from upper.improve.review.server import open_in_browser
from upper.repair.author_review import AuthorReview
from upper.report.blocks import labelled, say


def open_review(context: ChatContext, _: Nothing) -> str:
    """Serve the page for as long as the chat lasts. A single request ends too soon for that, and gets a file."""
    session = AuthorReview.open(context.location, context.options)
    if context.stays_open:
        open_in_browser(session.serve().url)
        headline = "The user now has the page's address. What they type there is saved, and `fix` works on it."
    else:
        session.write_page(session.state / "review.html")
        headline = "The page is written to a file. `upper review` serves one that saves by itself."
    say(context.console, labelled("Review:", session.page))
    # The address holds the token, which the model does not need.
    return told(f"{headline} Their votes and comments so far:", session.outcome().model_dump_json(exclude={"page"}))
