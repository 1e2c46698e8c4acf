"""Read shell and JavaScript by pattern, for the same things as Python."""

import re

from upper.skill.lint.code import Script
from upper.skill.lint.target import line_at

_COMMAND_START = r"(?:^|[;&|({]|\b(?:if|then|do|else|while|until|exec|sudo)\s|!\s)\s*"
_DOWNLOAD = re.compile(rf"{_COMMAND_START}(curl|wget)\s(.*)")
_TIME_LIMIT = {
    "curl": re.compile(
        r"--max-time|--connect-timeout|(?<!\S)-[A-Za-z]*[mK]|--version|\[@\]|\$\{?\w*(?i:OPTS|ARGS|FLAGS)"
    ),
    "wget": re.compile(r"timeout|(?<!\S)-[A-Za-z]*T|--version|\[@\]|\$\{?\w*(?i:OPTS|ARGS|FLAGS)"),
}
_EVALUATED = re.compile(rf"""{_COMMAND_START}(eval|(?:ba)?sh -c)\s+(?!'|"?\$\(|"?set --)[^;|&]*?(?<!\\)\$\{{?[\w@*]""")
_SHELL_PATH = re.compile(r"""\b(?:cat|rm|cp|mv|source|tee)\s[^;|&\n]*[\w}]"?/"?\$\{?[1-9]""")

_NODE_MODULE_NAMES = """assert async_hooks buffer child_process cluster console constants crypto dgram dns events fs
http http2 https inspector module net os path perf_hooks process punycode querystring readline repl stream
string_decoder timers tls tty url util v8 vm worker_threads zlib"""
_NODE_MODULES = frozenset(_NODE_MODULE_NAMES.split())
_JS_COMMENT = re.compile(r"(?m)^[ \t]*(?://|/\*|\*).*")
_JS_IMPORT = re.compile(
    r"""(?m)(?:\brequire\(|^(?:import|export|\})[^'"\n=]*\bfrom |^import )["']((?:@[\w.-]+/)?\w[\w.-]*)["'/]"""
)
_JS_REQUEST = re.compile(r"(?<![\w.])(fetch|axios(?:\.(?:get|post|put|patch|delete))?|https?\.(?:get|request))\(")
_JS_SHELL = re.compile(r"""(?:(?<![\w.])|(?:child_process|cp)['")]*\.)(exec(?:Sync)?)\(\s*(?:`[^`]*\$\{|[^,()\n]*\+)""")
_JS_PATH = re.compile(r"\bpath\.join\([^()\n]*,\s*(?:process\.argv|req\.(?:params|query|body))")
_JS_WRITE = re.compile(r"\b(?:writeFile|appendFile|createWriteStream|unlink|rm)(?:Sync)?\(")


def read_shell(path: str, text: str) -> Script:
    script = Script(path, "shell")
    # A continued command is read as one line, and keeps the number of its first.
    for match in re.finditer(r"(?m)^[ \t]*([^#\s](?:.*\\\n)*.*)", text):
        command = match[1].replace("\\\n", " ")[:2000]
        if command.startswith(("echo ", "printf ")) and "|" not in command and "$(" not in command:
            continue
        if download := _DOWNLOAD.search(command):
            script.uses("network", line := line_at(text, match.start()))
            if not _TIME_LIMIT[download[1]].search(download[2]):
                flag = "--max-time 30" if download[1] == "curl" else "--timeout 30"
                script.report("network_no_timeout", line, f"`{download[1]}` has no time limit", f"Add `{flag}`.")
        if evaluated := _EVALUATED.search(command):
            message, remedy = f"`{evaluated[1]}` runs the text of a variable", "Run the command itself, with quotes."
            script.report("shell_from_input", line_at(text, match.start()), message, remedy)
        if _SHELL_PATH.search(command):
            message = "an argument is joined to a folder, and `..` would leave it"
            script.report("path_from_input", line_at(text, match.start()), message)
    return script


def read_javascript(path: str, text: str) -> Script:
    script = Script(path, "javascript")
    text = _JS_COMMENT.sub("", text)
    for match in _JS_IMPORT.finditer(text):
        if match[1] not in _NODE_MODULES and match[1] != "k6":
            script.imports.setdefault(match[1], line_at(text, match.start()))
    limited = re.search(r"(?i)timeout['\"]?\s*[:=,}]|\.setTimeout\(|\bsignal\b|AbortController", text)
    # k6 is a runtime of its own, whose requests end after a minute.
    limited = limited or re.search(r"""from ["']k6/http""", text)
    for match in _JS_REQUEST.finditer(text):
        script.uses("network", line := line_at(text, match.start()))
        if not limited:
            remedy = "Pass `signal: AbortSignal.timeout(30_000)`."
            script.report("network_no_timeout", line, f"`{match[1]}` has no timeout", remedy)
    if (start := text.find("child_process")) >= 0:
        script.uses("shell", line_at(text, start))
        for match in _JS_SHELL.finditer(text):
            message, remedy = f"`{match[1]}` gives a shell text made at run time", "Use `execFile` with a list."
            script.report("shell_from_input", line_at(text, match.start()), message, remedy)
    for match in _JS_PATH.finditer(text) if ".startsWith(" not in text else ():
        message = "input is joined to a folder, and `..` would leave it"
        script.report("path_from_input", line_at(text, match.start()), message)
    if write := _JS_WRITE.search(text):
        script.uses("write", line_at(text, write.start()))
    return script
