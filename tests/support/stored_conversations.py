"""Write conversations as the agents store them, without the agents. `tests/real` checks the real ones."""

import json
import sqlite3
from datetime import UTC, datetime, timedelta
from pathlib import Path


class _Log:
    """Appends records a second apart, starting a while ago."""

    def __init__(self, path, cwd, days_ago):
        self.path, self.cwd = path, str(cwd)
        self.clock = datetime.now(UTC) - timedelta(days=days_ago, minutes=10)
        path.parent.mkdir(parents=True, exist_ok=True)

    def add(self, **record):
        self.clock += timedelta(seconds=1)
        stamp = self.clock.isoformat(timespec="milliseconds").replace("+00:00", "Z")
        with self.path.open("a") as file:
            file.write(json.dumps({"timestamp": stamp, "cwd": self.cwd, **record}) + "\n")
        return self


class ClaudeLog(_Log):
    def __init__(self, cwd, name="claude-1", days_ago=0):
        super().__init__(Path.home() / f".claude/projects/-project/{name}.jsonl", cwd, days_ago)

    def user(self, text):
        return self.add(type="user", origin={"kind": "human"}, message={"content": text})

    def reply(self, text):
        return self.add(type="assistant", message={"content": [{"type": "text", "text": text}]})

    def load(self, skill):
        text = f"Base directory for this skill: {skill}\n\n{(skill / 'SKILL.md').read_text()}"
        return self.add(type="user", isMeta=True, message={"content": [{"type": "text", "text": text}]})

    def tool(self, name, arguments, output="", error=False, **marks):
        self.add(
            type="assistant", message={"content": [{"type": "tool_use", "id": "c", "name": name, "input": arguments}]}
        )
        result = {"type": "tool_result", "tool_use_id": "c", "content": output, "is_error": error}
        return self.add(type="user", message={"content": [result]}, **marks)

    def run(self, command, output="", error=False, **marks):
        return self.tool("Bash", {"command": command}, output, error, **marks)

    def read(self, path, content, lines_left_out=0):
        file = {"filePath": str(path), "content": content, "numLines": 1, "totalLines": 1 + lines_left_out}
        return self.tool("Read", {"file_path": str(path)}, toolUseResult={"file": file})

    def at_commit(self, commit):
        context = {"gitStatus": f"Recent commits:\n{commit[:7]} Start"}
        return self.add(type="attachment", attachment={"type": "session_context", "context": context})


class CodexLog(_Log):
    def __init__(self, cwd, name="codex-1", days_ago=0, **header):
        super().__init__(Path.home() / f".codex/sessions/2026/01/02/rollout-1-{name}.jsonl", cwd, days_ago)
        self.add(type="session_meta", payload={"id": name, "cwd": self.cwd, **header})

    def event(self, kind, **payload):
        return self.add(type="event_msg", payload={"type": kind, **payload})

    def item(self, kind, **item):
        return self.event("item_completed", item={"type": kind, **item})

    def user(self, text):
        return self.item("UserMessage", content=[{"type": "text", "text": text}])

    def run(self, command, output="", status="completed"):
        return self.item("CommandExecution", command=["bash", "-lc", command], aggregated_output=output, status=status)

    def load(self, skill):
        return self.run(f"pwd && cat {skill}/SKILL.md", (skill / "SKILL.md").read_text())


class QwenLog(_Log):
    def __init__(self, cwd, name="qwen-1", days_ago=0):
        super().__init__(Path.home() / f".qwen/projects/-project/chats/{name}.jsonl", cwd, days_ago)

    def user(self, text, provenance="real_user"):
        return self.add(type="user", provenance=provenance, message={"parts": [{"text": text}]})

    def tool(self, name, arguments, output="", **result):
        self.add(type="assistant", message={"parts": [{"functionCall": {"id": "c", "name": name, "args": arguments}}]})
        response = {"id": "c", "name": name, "response": {"output": output}}
        return self.add(type="tool_result", message={"parts": [{"functionResponse": response}]}, toolCallResult=result)

    def load(self, skill):
        return self.tool("skill", {"skill": skill.name}, f"Base directory for this skill: {skill}\n")


class OpenCodeStore:
    """In WAL mode, and open until `close`, as while OpenCode runs."""

    def __init__(self, cwd):
        self.path = Path.home() / ".local/share/opencode/opencode.db"
        self.path.parent.mkdir(parents=True)
        self.cwd, self.count = str(cwd), 0
        self.database = sqlite3.connect(self.path, isolation_level=None)
        self.database.executescript(
            "PRAGMA journal_mode = WAL; PRAGMA synchronous = OFF;"
            "CREATE TABLE session (id PRIMARY KEY, parent_id, directory);"
            "CREATE TABLE message (id, session_id, time_created, data);"
            "CREATE TABLE part (id, message_id, data);"
        )

    def message(self, role, part, session="ses_1", parent=None, **data):
        self.count += 1
        key, created = f"{self.count:04}", 1_700_000_000_000 + self.count
        self.database.execute("INSERT OR IGNORE INTO session VALUES (?, ?, ?)", [session, parent, self.cwd])
        message = json.dumps({"role": role, **data})
        self.database.execute("INSERT INTO message VALUES (?, ?, ?, ?)", [key, session, created, message])
        self.database.execute("INSERT INTO part VALUES (?, ?, ?)", [key, key, json.dumps(part)])

    def close(self):
        self.database.close()
