"""Turn the author's open comments into what a repair needs to reproduce them."""

from dataclasses import dataclass
from pathlib import Path

from upper.documents.showing import show_files
from upper.improve.pairs import Pair
from upper.improve.review.feedback import FeedbackStore
from upper.improve.review.importing import import_skill_creator_feedback
from upper.system.prompts import render

_ROOM = 8000


@dataclass(frozen=True)
class Comment:
    pair: Pair
    words: str

    @property
    def with_context(self) -> str:
        """The comment with the request and the outputs, under the letters that the author saw."""
        outputs = []
        for letter, version in self.pair.sides.items():
            output = self.pair.new if version == "new" else self.pair.old
            assert output
            files = show_files(output.files, _ROOM, self.pair.request, pictures=False).text
            outputs.append({"letter": letter, "version": version, "reply": output.reply, "files": files})
        return render("improve/comment", comment=self.words, request=self.pair.request, outputs=outputs, room=_ROOM)


def open_comments(state: Path) -> list[Comment]:
    """Return the comments that no repair has dealt with, skill-creator's included."""
    import_skill_creator_feedback(state)
    store = FeedbackStore(state)
    comments = []
    for pair_id, words in store.read().open_comments.items():
        pair = store.pair(pair_id)
        if pair:
            comments.append(Comment(pair, words))
    return comments
