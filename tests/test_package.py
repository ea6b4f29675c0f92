import subprocess
import sys

import tallybayes


def test_importing_the_package_loads_nothing_heavy():
    code = "import sys, tallybayes; print({'numpy', 'numba', 'pyarrow', 'sklearn'} & sys.modules.keys())"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_every_public_name_loads_and_has_an_example():
    assert [name for name in tallybayes.__all__ if ">>>" not in getattr(tallybayes, name).__doc__] == []
