import os
import subprocess
import sys
from pathlib import Path

PROGRAM = """
from cloudmap.covariates.arrays.scratch import new_folder

folder = new_folder(None)
folder.write("tile", b"1")
print(folder.url, flush=True)
input()
"""


def test_a_process_removes_its_own_folder_and_those_of_dead_ones(tmp_path):
    def start():
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        environment = os.environ | {"TMPDIR": str(tmp_path)}
        process = subprocess.Popen([sys.executable, "-c", PROGRAM], env=environment, **pipes)
        return process, Path(process.stdout.readline().strip())

    (live, used), (dead, left) = start(), start()
    dead.kill()
    dead.communicate()
    assert left.exists()
    later, _ = start()
    assert (used.exists(), left.exists()) == (True, False)
    for process in (live, later):
        process.communicate("\n")
    assert not list(tmp_path.iterdir())
