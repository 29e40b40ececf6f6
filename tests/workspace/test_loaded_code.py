import pytest

from mdauto.workspace.programs import executed_by

SHELL = """# Writes the plan. See scripts/old.sh
ROOT="$(cd "$(dirname "$0")/.." && pwd)"; LIB="$ROOT/lib"
. "$LIB/a.sh"; . ./.env; . .venv/bin/activate
source "$(dirname "$0")/../lib/env"
for part in "$ROOT"/parts/*.sh; do . "$part"; done
n=$(bin/count < data/rows.csv) && awk -f lib/sum.awk data/rows.csv
echo "plan.sh isn't run" > site/app.js
cat <<END
scripts.sh
END
(cd tools && timeout 5 "$AUTO_PYTHON" -m pkg.cli)
"""
PYTHON = """\"\"\"Makes the plan.

import plan
\"\"\"
import json, near as n
import subprocess, sys
LIB = Path(__file__).parent.parent / "lib"
sys.path.insert(0, str(LIB))
from kit import (
    feeds,  # not plan
)
importlib.import_module(f"plugins.{name}")
subprocess.run(["sh", ROOT / "bin" / "send.sh"])
Path("site/app.js").write_text("plan")
"""
CASES = {
    "sh scripts/job.sh": {
        "scripts/job.sh": SHELL,
        "lib/a.sh": '. "$LIB/b.sh"',
        "lib/b.sh": ". lib/a.sh",
        "lib/env": "",
        "parts/1.sh": "",
        "bin/count": "#!/bin/sh",
        "lib/sum.awk": "",
        "tools/pkg/cli.py": "from . import more",
        "tools/pkg/__init__.py": "",
        "tools/pkg/more.py": "",
    },
    "python3 scripts/job.py": {
        "scripts/job.py": PYTHON,
        "scripts/near.py": "",
        "lib/kit/__init__.py": "",
        "bin/send.sh": "",
        "lib/kit/feeds.py": "import other\nfrom .deep.er import x",
        "lib/kit/deep/er.py": "",
        "lib/plugins/a.py": "",
    },
    "npm run build": {
        "package.json": '{"scripts": {"build": "node tools/build && echo \\"done\\""}}',
        "tools/build.js": "// require('./plan')\nconst a = require('../lib/a'); require('../data/rows.json')",
        "lib/a/index.js": "import {\n b\n} from './b.js'",
        "lib/a/b.ts": "",
    },
    "make -C site": {
        "site/Makefile": "include ../lib/rules.mk\nGEN := python3 gen.py\napp.js: x\n\t@$(GEN) > app.js",
        "lib/rules.mk": "x:\n\t-ruby ../lib/x.rb",
        "site/gen.py": "",
        "lib/x.rb": "require_relative 'y'",
        "lib/y.rb": "",
    },
    "PYTHONPATH=lib python3 -c 'import kit; kit.go()'": {"lib/kit.py": ""},
}
UNRELATED = """scripts/plan.sh scripts/plan.py scripts/old.sh scripts.sh plan.sh tools/plan.js site/app.js data/rows.csv
    data/rows.json lib/kit/other.py lib/kit/unused.py tools/pkg/unused.py Makefile .env .venv/bin/activate"""


@pytest.mark.parametrize("command", CASES)
def test_it_finds_what_is_loaded_and_nothing_that_only_shares_a_word(tmp_path, command):
    unrelated = set(UNRELATED.split()) - ({"Makefile"} if "make" in command else set())
    for path, content in (dict.fromkeys(unrelated, "") | CASES[command]).items():
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).write_text(content + "\n")
    assert set(executed_by(tmp_path, [command])) == set(CASES[command])
