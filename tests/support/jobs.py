import os
from pathlib import Path

from tests.support.files import write_files
from upper.engines.protocol import InstalledSkill, Job
from upper.engines.registry import skills_dir

SKILL = "---\nname: greet\ndescription: Greets people warmly.\n---\n\nAlways say ahoy.\n"


def make_job(folder, config, **more):
    """A job whose workspace has the skill `greet` where the engine looks for it."""
    workspace, scratch = Path(folder).resolve() / "work", Path(folder).resolve() / "scratch"
    scratch.mkdir(parents=True)
    skill = write_files(
        workspace / place / "greet" if (place := skills_dir(config)) else workspace, {"SKILL.md": SKILL}
    )
    return Job(
        config, workspace, scratch, **{"env": dict(os.environ), "skills": [InstalledSkill("greet", skill)], **more}
    )
