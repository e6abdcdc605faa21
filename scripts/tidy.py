"""Usage: tidy.py BUILD FILE...

Runs clang-tidy on all cores. The kernels are built once for each instruction set, but are checked only once.
"""

import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path


def is_clean(database: str, file: str) -> bool:
    done = subprocess.run(["clang-tidy", "--quiet", "-p", database, file], capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout or done.stderr, end="", flush=True)
    return done.returncode == 0


def main(build: str, *files: str) -> bool:
    commands = json.loads(Path(build, "compile_commands.json").read_text())
    one_per_file = {command["file"]: command for command in commands}
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(list(one_per_file.values())))
        verdicts = list(pool.map(partial(is_clean, database), files))
    return all(verdicts)


if __name__ == "__main__":
    sys.exit(0 if main(*sys.argv[1:]) else 1)
