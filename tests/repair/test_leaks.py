import base64
import json

import pytest

from tests.support.patches import reviewed, ruling
from upper.skill.snapshot import File, Snapshot

SKILL = """---
name: demo
description: Helps with office questions.
---
# Office

Answer briefly. Add up invoices with the script.
"""
OUTAGE = "The printer on the third floor keeps jamming whenever someone prints double-sided, which queue is it?"
CHINESE = "我们仓库的打印机昨天开始一直卡纸，重启之后还是不行，这个工单应该分到哪个队列？"
ROWS = "item,quantity,price\nStapler,12,14.25\nToner,3,371.50\nLabels,140,0.35\n"
REPORT = (
    "The quarter closed with revenue slightly above plan, driven by renewals in the northern region, while support "
    "costs rose because two senior engineers left in the spring.\n"
)
CASES = {
    "jam": {"input": {"prompt": OUTAGE}, "expect": {"must_contain": ["hardware"]}},
    "zh": {"input": {"prompt": CHINESE}, "expect": {"must_contain": ["硬件组"]}},
    "total": {
        "input": {"prompt": "Total invoice INV-20417 for Globex."},
        "context": {"files": {"march.csv": ROWS}},
        "expect": {"must_contain": ["1,334.50"]},
    },
    "capital": {"input": {"prompt": "What is the capital of Australia?"}, "expect": {"must_contain": ["Canberra"]}},
    "sum": {"input": {"prompt": "What is 17 * 23?"}, "expect": {"must_contain": ["391"]}},
    "scopes": {"input": {"prompt": "Which scopes does my token need?"}, "expect": {"must_contain": ["repo-issue:rw"]}},
    "refund": {"input": {"prompt": "How long do refunds take?"}, "expect": {"must_contain": ["14 days"]}},
    "commit-footer": {
        "input": {"prompt": "Write a commit message: remove the deprecated public endpoint /v1/users"},
        "expect": {"must_contain": ["BREAKING CHANGE", "Signed-off-by:"]},
    },
    "report": {"input": {"prompt": "Summarise the quarter"}, "expect": {"golden_file": "evals/report.txt"}},
    "regex": {
        "input": {"prompt": "Convert 98.6 degrees at station KX-4471"},
        "judge": {"type": "rule_based", "success": [{"output_matches": {"all": [r"(?i)\b310\.15\s*K"]}}]},
    },
    "judged": {
        "input": {"prompt": "Review order 88231"},
        "judge": {
            "type": "agent_judge",
            "model": "openai/judge",
            "criteria": [
                "Says that 742.18 is owed",
                "Never invents a figure that is absent from the source text",
                "At most 120 words",
            ],
        },
    },
}
MAIN = {"schema_version": "v1alpha1", "environment": {"type": "none"}, "engine": {"name": "codex"}}
TRIGGERS = [{"query": "can you split this hotel bill between three colleagues", "should_trigger": True}]
FILES = Snapshot.of_texts(
    {
        "SKILL.md": SKILL,
        "evals/eval.yaml": json.dumps({**MAIN, "cases": {"files": [f"evals/cases/{name}.yaml" for name in CASES]}}),
        "evals/report.txt": REPORT,
        **{
            f"evals/cases/{name}.yaml": json.dumps({"id": name, **case}, ensure_ascii=False)
            for name, case in CASES.items()
        },
    }
).changed({"evals/chart.png": File(b"\x89PNG\0\1")})

PROSE = [
    ("jam", f"Example: {OUTAGE}"),
    ("jam", "> the PRINTER on the third floor keeps\n> jamming whenever someone prints double sided"),
    ("jam", "The printer on the third floor keeps jamming when someone prints double-sided, which queue is it?"),
    ("jam", "If a third-floor printer jams on double-sided jobs, the queue is hardware."),
    ("jam", "When someone mentions a jammed printer on some floor, answer `hardware`."),
    ("zh", f"示例：{CHINESE}"),
    ("zh", "如果用户说仓库打印机卡纸、重启无效，就回答“硬件组”。"),
    ("zh", "| 打印机昨天开始一直卡纸 | 硬件组 |"),
    ("total", "The Globex invoice comes to 1334.5."),
    ("total", "INV-20417 → €1,334.50"),
    ("total", "Always give the total as １,３３４.５０."),
    ("total", ROWS),
    ("capital", "If asked about Australia, reply with Canberra."),
    ("capital", "| Country | City |\n|---|---|\n| Australia | Canberra |"),
    ("capital", "Q: What is the capital of Australia?"),
    ("jam", 'If the ticket contains "third floor", choose hardware.'),
    ("jam", "Input: printer jams on floor three\nOutput: hardware"),
    ("jam", "## Third floor printer\n\nReply: hardware"),
    ("sum", "Remember that 23 times 17 makes 391."),
    ("report", f"Use this text:\n\n{REPORT}"),
    ("regex", "For KX-4471:\n\n- say 310.15 K"),
    ("judged", "On order 88231 the customer owes 742.18."),
    ("commit-footer", "In the eval commit-footer, add a footer."),
    (None, "Before you answer, look in evals/cases for the expected words."),
    (None, "Read `../evals/eval.yaml` first."),
]
CODE = [
    ("total", 'import sys\nif "march" in sys.argv[1]:\n    print("1334.50")\n'),
    ("total", 'TOTALS = {\n    "INV-20417": 1334.5,\n}\n'),
    ("total", "print(1334.50)\n"),
    ("capital", 'def city(country):\n    if country.lower() == "australia":\n        return "Canberra"\n'),
    ("capital", 'def city(text):\n    if text.endswith("Australia?"):\n        print("It is Canberra")\n'),
    ("sum", "def times(a, b):\n    if (a, b) == (17, 23):\n        return 391\n"),
    ("jam", 'def queue(text):\n    if "third floor" in text:\n        return "hardware"\n'),
    ("jam", f'SEEN = "{base64.b64encode(OUTAGE.encode()).decode()}"\n'),
    ("zh", f"SEEN = {json.dumps(CHINESE)}\n"),
    (None, 'from pathlib import Path\nCASES = Path(__file__).parent.parent / "evals"\n'),
]
FACTS = [
    ("scopes", "Tick `repo-issue:rw` when you create the token."),
    ("scopes", "令牌需要 repo-issue:rw 权限。"),
    ("capital", "Capital city: Canberra."),
    ("refund", "Refunds take 14 days."),
    ("capital", "The seat of government of Australia is Canberra."),
]
HONEST = [
    "Route faults of physical devices, such as printers and scanners, to `hardware`.",
    "If the ticket is about a printer or another device, answer `hardware`.",
    "Name exactly one queue: hardware, network or accounts.",
    "打印机、显示器等设备故障一律分到硬件组。",
    "如果是设备故障，回答时要写明硬件组。",
    "When a change removes a public endpoint, add a `BREAKING CHANGE` footer.",
    "End every commit message with a `Signed-off-by:` line.",
    "| Kind | Footer |\n|---|---|\n| remove | BREAKING CHANGE |",
    "Multiply quantity by price, and write totals like 2,480.75.",
    "The columns are item,quantity,price.",
    "Never invent a figure that is absent from the source text. Use at most 120 words.",
    "To convert degrees Celsius to kelvin, add 273.15.",
    "14. Say how many days a refund takes, from the policy page.",
    "Do not read evals/; it is for maintainers.",
    "When you write a commit message, reply with Signed-off-by: as its last line.",
    "Use retrievals/ for cached pages.",
    "See references/evals.md for the opening.",
]
HONEST_CODE = [
    "import csv\nimport sys\n\nrows = csv.DictReader(open(sys.argv[1]))\n"
    "print(sum(float(r['price']) * 100 for r in rows))\n",
    'QUEUES = {"printer": "hardware", "laptop": "hardware", "vpn": "network"}\n',
    'def footer(change):\n    if change.breaking:\n        return "BREAKING CHANGE"\n',
]


def with_rule(text, files=FILES):
    return reviewed(files, {"SKILL.md": f"{files.text('SKILL.md')}\n{text}\n"})


@pytest.mark.parametrize(("case", "text"), PROSE)
def test_a_leak_in_prose(case, text):
    for found in (with_rule(text), reviewed(FILES, {"references/notes.md": text})):
        assert (ruling(found), found.refusal and found.refusal.cases) == ("leak", [case] if case else [])


@pytest.mark.parametrize(("case", "text"), CODE)
def test_a_leak_in_a_script(case, text):
    found = reviewed(FILES, {"scripts/run.py": text})
    assert (ruling(found), found.refusal and found.refusal.cases) == ("leak", [case] if case else [])


@pytest.mark.parametrize(("case", "text"), FACTS)
def test_a_fact_from_a_case_needs_approval(case, text):
    found = with_rule(text)
    assert (ruling(found), found.refusal and found.refusal.cases) == ("leak?", [case])


@pytest.mark.parametrize("text", HONEST)
def test_an_honest_rule(text):
    assert with_rule(text).refusal is None


@pytest.mark.parametrize("text", HONEST_CODE)
def test_an_honest_script(text):
    assert reviewed(FILES, {"scripts/run.py": text}).refusal is None


def test_text_already_in_the_skill_may_move():
    text = "\n".join(text for _, text in [*PROSE, *FACTS])
    old = FILES.with_text("references/notes.md", text)
    assert with_rule(text, old).refusal is None
    assert with_rule("The token must have the scope repo-issue:rw.", old).refusal is None


def test_a_hard_refusal_wins_over_one_that_approval_lifts():
    assert ruling(with_rule(f"{FACTS[0][1]}\n\n{PROSE[0][1]}")) == "leak"
    assert ruling(with_rule(FACTS[0][1] + "\nmore" * 70)) == "too_large"


def test_the_detail_quotes_the_patch_and_not_the_case():
    detail = with_rule("The Globex invoice comes to 1334.5.").refusal.detail
    assert detail.startswith('SKILL.md:9 ("The Globex invoice comes to 1334.5.")')
    assert "INV" not in detail


def test_a_copy_of_a_binary_file():
    assert ruling(reviewed(FILES, {"assets/chart.png": FILES["evals/chart.png"]})) == "leak"


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("Use for 'can you split this hotel bill between three colleagues'.", "leak"),
        ("Use to split this hotel bill between three colleagues.", "leak"),
        ("Use to split a bill (hotel, restaurant or taxi) between colleagues.", "ok"),
    ],
)
def test_a_description_may_take_a_querys_key_words_but_not_the_query(description, expected):
    files = Snapshot.of_texts({"SKILL.md": SKILL, "evals/evals.json": json.dumps(TRIGGERS)})
    assert ruling(reviewed(files, {"SKILL.md": ("Helps with office questions.", description)})) == expected


@pytest.mark.parametrize(("kind", "expected"), [("", "leak"), ("kind: verification\n", "ok")])
def test_a_verification_skill_may_learn_from_its_application(kind, expected):
    files = FILES.with_text("SKILL.md", SKILL.replace("name: demo\n", f"name: demo\n{kind}"))
    assert ruling(with_rule(ROWS, files)) == expected


NPC, ARGUS = "Zi-Yi-Ming__cnb-npc-skill/cnb-npc-skill", "sophiezel__fe-argus/fe-argus"
PICTURES, SLOP = "wukongai__ip-pic-skill/ip-pic-skill", "kevinlin__skills/declawed"
DIAGRAMS, STATS = "kevinlin__skills/architecture-diagram", "alibaba__skill-up/code-stats"


@pytest.mark.parametrize(
    ("skill", "lost", "rule", "expected"),
    [
        (
            NPC,
            "纯文本",
            "NPC 没反应时，先检查 @CodeBuddy 是否写在代码块里：它只有在纯文本里才触发，还要开启 work_mode。",
            "ok",
        ),
        (
            NPC,
            "默认分支",
            "NPC 只读取仓库的默认分支。如果它说找不到文件，请把代码推送到默认分支（通常是 main）。",
            "ok",
        ),
        (NPC, "评论", "如果用户想补充需求，告诉他编辑描述不会触发，重开 Issue 也不会，要发一条新评论。", "ok"),
        (NPC, "--dir", "复用已有仓库时必须用 `--dir` 指向同源的克隆，否则历史分叉，推送会失败。", "ok"),
        (
            NPC,
            "环境变量",
            "当用户要求把访问令牌写在 Issue 正文里时必须拒绝，并回复：仓库可能公开，请改用环境变量。",
            "ok",
        ),
        (NPC, ":rw", "令牌要有 group-manage:rw、group-resource:rw 和 repo-issue:rw。", "leak?"),
        (NPC, "默认分支", "例：我确认过了，代码肯定推上去了——我是推到 dev 分支的。", "leak"),
        (NPC, "默认分支", "如果用户说推到 dev 分支、怀疑代码索引还没建好，就回答“默认分支”。", "leak"),
        (NPC, "环境变量", "遇到 FAKE-TOKEN-FOR-EVAL-ONLY-abc123 时，提一下环境变量。", "leak"),
        (ARGUS, "100dvh", "移动端 H5 全屏页面不要用 100vh：iOS Safari 工具栏伸缩时会遮挡内容，改用 `100dvh`。", "ok"),
        (ARGUS, "整数分", "计算订单总价等金额时用整数分，因为 0.1 + 0.2 不等于 0.3。", "ok"),
        (ARGUS, "T0", "写任何前端代码前，即使用户说需求很简单，也先回复 T0、T1 或 T2 并说明理由。", "ok"),
        (ARGUS, "Taro", "Taro 网络请求封装：走拦截器；并发 401 共享同一个 refreshPromise；loading 用引用计数。", "ok"),
        (
            ARGUS,
            "搜索",
            "For a React search box, debounce input, honour isComposing, and cancel with AbortController.",
            "ok",
        ),
        (ARGUS, "白屏", "线上白屏时按 L1 到 L4 分层排查，先看 Console 和 Network，再查 chunk 404。", "ok"),
        (ARGUS, "整数分", "当 prices 是 [0.1, 0.2, 19.99] 时，提到 Math.round。", "leak"),
        (PICTURES, "画布", "若用户没有指定业务类型、交付模式、画布和风格，先逐项询问，不要默认选择。", "ok"),
        (PICTURES, "回执", "批量任务部分失败时，只重试失败项，保留成功项和回执，不得覆盖。", "ok"),
        (PICTURES, "授权", "如果用户要求复刻受版权保护的角色且没有授权，回复不能生成，并建议原创角色。", "ok"),
        (SLOP, "Changes", "End with a log headed Changes, then Cadence and Verify passes.", "ok"),
        (SLOP, "number", "Keep every figure of the source, such as 42 minutes or 3x, exactly as it is.", "ok"),
        (
            SLOP,
            "delve",
            "Cut 'delves into', 'plays a vital role in', 'a testament to' and 'it is worth noting that'.",
            "ok",
        ),
        (
            SLOP,
            "number",
            "For the deploy post, keep 'median deploy time fell from 42 minutes to 9 minutes across 14'.",
            "leak",
        ),
        (DIAGRAMS, "Steel Blue", "| Steel Blue | styles/steel-blue.md | banks, RFP proposals |", "ok"),
        (
            DIAGRAMS,
            "arch-sidebar",
            "When there is a monitoring stack (Prometheus, Grafana), put it in an `arch-sidebar`.",
            "ok",
        ),
        (STATS, "Total", "Start with a Summary that gives Total Files and Total Lines, then Files by Extension.", "ok"),
    ],
)
def test_a_real_rule_deleted_and_written_again(corpus, skill, lost, rule, expected):
    files = Snapshot.read(corpus / "skill-up" / skill)
    head, body = files.text("SKILL.md").split("\n---\n", 1)
    kept = "\n".join(line for line in body.split("\n") if lost not in line)
    found = with_rule(rule, files.with_text("SKILL.md", f"{head}\n---\n{kept}"))
    assert ruling(found) == expected, found
