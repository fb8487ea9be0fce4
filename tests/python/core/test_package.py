import os
import re
import subprocess
import sys
from pathlib import Path

import ilk

ROOT = Path(__file__).parents[3]


def python(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)


def test_importing_ilk_loads_no_heavy_library():
    heavy = "{'numpy', 'sklearn', 'pandas', 'scipy', 'tqdm'}"
    assert python(f"import ilk, sys; print({heavy} & set(sys.modules))").stdout == "set()\n"


def test_show_config_reports_the_thread_count():
    lines = python("import ilk; ilk.show_config()", OMP_NUM_THREADS="1").stdout.splitlines()
    assert lines[0] == f"ilk {ilk.__version__}"
    assert re.match("instruction set: (baseline|v3|v4) ", lines[1])
    assert lines[2].startswith("threads: 1 ")


def test_an_instruction_set_that_was_not_built_is_named():
    error = python("import ilk; ilk.show_config()", ILK_LEVEL="v9").stderr
    assert "ILK_LEVEL is 'v9', but the builds that can run here are: " in error


def test_the_cmake_package_has_the_same_version():
    assert f"project(ilk VERSION {ilk.__version__} " in (ROOT / "CMakeLists.txt").read_text()
