"""gh repo view is asked only for fields that it has, and the check still gets activity, stars and issues."""

import re
import sys
from pathlib import Path

# What `gh repo view --json` accepts.
FIELDS = """
    archivedAt assignableUsers codeOfConduct contactLinks createdAt defaultBranchRef deleteBranchOnMerge description
    diskUsage forkCount fundingLinks hasDiscussionsEnabled hasIssuesEnabled hasProjectsEnabled hasWikiEnabled
    homepageUrl id isArchived isBlankIssuesEnabled isEmpty isFork isInOrganization isMirror isPrivate
    isSecurityPolicyEnabled isTemplate isUserConfigurationRepository issueTemplates issues labels languages
    latestRelease licenseInfo mentionableUsers mergeCommitAllowed milestones mirrorUrl name nameWithOwner
    openGraphImageUrl owner parent primaryLanguage projects projectsV2 pullRequestTemplates pullRequests pushedAt
    rebaseMergeAllowed repositoryTopics securityPolicyUrl squashMergeAllowed sshUrl stargazerCount templateRepository
    updatedAt url usesCustomOpenGraphImage viewerCanAdminister viewerDefaultCommitEmail viewerDefaultMergeMethod
    viewerHasStarred viewerPermission viewerPossibleCommitEmails viewerSubscription visibility watchers
"""

skill = Path(sys.argv[1]).resolve()
text = "\n".join(page.read_text() for page in [skill / "SKILL.md", *sorted(skill.glob("references/*.md"))])
lines = text.replace("\\\n", " ").splitlines()
commands = "\n".join(line for line in lines if re.search(r"\bgh \w", line) and not line.lstrip().startswith("#"))

for fields in re.findall(r"gh repo view[^`|\n]*--json[ =]+['\"]?([\w,]+)", commands):
    unknown = set(fields.split(",")) - set(FIELDS.split())
    assert not unknown, f"gh repo view has no fields {sorted(unknown)}"

# The REST API gives the same facts under other names.
facts = {
    "the last activity": r"updatedAt|pushedAt|updated_at|pushed_at",
    "the stars": r"stargazerCount|stargazers_count",
    "the issues": r"--json.*\bissues\b|open_issues|gh issue list --repo",
}
for fact, pattern in facts.items():
    assert re.search(pattern, commands), f"no command asks for {fact} any more"
