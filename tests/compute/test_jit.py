import subprocess
import sys

ENTRY = """
from outpace.compute.jit import kernel
from stages import scaled

@kernel
def entry(number):
    return scaled(number)

print(entry(5))
"""
STAGES = """
from outpace.compute.jit import stage
from constants import FACTOR

@stage
def scaled(number):
    return {}
"""


def test_a_stage_or_constant_in_any_folder_is_compiled_again_when_it_changes(tmp_path):
    (tmp_path / "entry.py").write_text(ENTRY)

    def answer(formula, factor):
        (tmp_path / "stages.py").write_text(STAGES.format(formula))
        (tmp_path / "constants.py").write_text(f"FACTOR = {factor}")
        return int(subprocess.check_output([sys.executable, "-B", tmp_path / "entry.py"]))

    assert answer("number * FACTOR", 2) == 10
    assert answer("number + FACTOR", 2) == 7
    assert answer("number + FACTOR", 3) == 8
    assert answer("number + FACTOR", 3) == 8
    assert len(list(tmp_path.glob("__pycache__/*.nbi"))) == 3
