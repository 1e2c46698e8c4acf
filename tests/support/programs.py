"""What a fresh machine has on its PATH, besides Python."""

import shutil

# Git, the shells and the basic utilities that every Linux and macOS has.
BASIC_PROGRAMS = """
    git sh bash awk basename cat chmod cmp cp cut date dd diff dirname echo env expr false find grep gzip head id kill
    ln ls mkdir mkfifo mktemp mv nohup od printf pwd readlink rm rmdir sed seq sleep sort stat tail tar tee test touch
    tr true uname uniq wc xargs yes
""".split()  # noqa: SIM905


def link_programs(folder, names):
    """Put a link in `folder` to each of these programs that is installed."""
    for name in names:
        if found := shutil.which(name):
            (folder / name).symlink_to(found)
    return folder
