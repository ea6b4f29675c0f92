import os
import subprocess
import sys

import pytest

PROGRAM = """
import gc, os, signal, threading, time
from tallybayes.jit import on_compile
from tallybayes.jit.decorators import kernel

@kernel
def double(x):
    return 2 * x

compiling = threading.Event()
on_compile.append(lambda _: (compiling.set(), time.sleep(0.1)))
threading.Thread(target=double, args=(1,)).start()
compiling.wait()
if not os.fork():
    signal.alarm(60)
    os._exit(int(double(1.5)) + gc.isenabled())
print(os.waitstatus_to_exitcode(os.wait()[1]), double(2j))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_while_another_thread_compiles_can_compile(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    environment = os.environ | {"TALLYBAYES_CACHE": str(tmp_path)}
    assert subprocess.check_output([sys.executable, tmp_path / "program.py"], env=environment).split() == [b"4", b"4j"]
