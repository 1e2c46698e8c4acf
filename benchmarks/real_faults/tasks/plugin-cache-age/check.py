"""A marketplace is called stale by when it was last updated."""

import json
import os
import subprocess
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

skill = Path(sys.argv[1]).resolve()
plugins = Path.home() / ".claude/plugins"
known = {}
for name, updated_days_ago, folder_days_old in (("alpha-market", 0, 90), ("beta-market", 60, 0)):
    cache = plugins / "cache" / name
    cache.mkdir(parents=True)
    then = time.time() - folder_days_old * 86400
    os.utime(cache, (then, then))
    updated = datetime.now(UTC) - timedelta(days=updated_days_ago, hours=1)
    known[name] = {"lastUpdated": updated.strftime("%Y-%m-%dT%H:%M:%S.000Z")}
(plugins / "known_marketplaces.json").write_text(json.dumps(known))
(plugins / "installed_plugins.json").write_text('{"version": 2, "plugins": {}}')
(plugins.parent / "settings.json").write_text('{"enabledPlugins": {}}')

done = subprocess.run([sys.executable, skill / "scripts/diagnose_plugins.py"], capture_output=True, text=True)
warning = done.stdout.lower().partition("stale")[2]
assert "beta-market" in warning, f"the old marketplace is not called stale: {done.stdout}{done.stderr}"
assert "alpha-market" not in warning, f"the fresh marketplace is called stale: {done.stdout}"
