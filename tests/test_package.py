import re
import subprocess
import sys
from collections import Counter
from pathlib import Path

import tallybayes


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, tallybayes; print({'numpy', 'numba', 'pyarrow', 'sklearn'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_public_name_loads_and_has_an_example():
    assert [name for name in tallybayes.__all__ if ">>>" not in getattr(tallybayes, name).__doc__] == []


def test_no_two_classes_share_a_name():
    source = "".join(path.read_text(encoding="utf-8") for path in Path(tallybayes.__file__).parent.rglob("*.py"))
    names = Counter(re.findall(r"^class _?(\w+)", source, re.MULTILINE))
    assert [name for name, count in names.items() if count > 1] == []
