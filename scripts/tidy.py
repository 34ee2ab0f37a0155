"""Runs clang-tidy for scripts/lint. Usage: tidy.py BUILD_FOLDER JOBS FILE...

Headers take most of the time, so files that the build compiles as one batch are checked as one. They are
pasted together, not included, since some checks look only at the main file. They are pasted in reverse, so
that a file that leans on the includes of an earlier one fails.
"""

import json
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

# The check for duplicate includes starts afresh at each change of a macro.
SEPARATOR = "#undef KERF_NEXT_FILE\n"


@dataclass
class Batch:
    files: list[Path]
    flags: list[str]


def batches_of_build(build: Path) -> list[Batch]:
    batches = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        source = Path(entry["file"])
        is_unity = source.parent.name == "Unity"
        names = re.findall(r'#include "(.*)"', source.read_text()) if is_unity else [source]
        words = shlex.split(entry["command"])
        batches.append(Batch([Path(name).resolve() for name in names], words[1 : words.index("-o")]))
    return batches


def batches_for(files: set[Path], build: Path) -> list[Batch]:
    batches = []
    for batch in batches_of_build(build):
        if chosen := [file for file in reversed(batch.files) if file in files]:
            batches.append(Batch(chosen, batch.flags))
            files = files.difference(chosen)
    # The build does not know the projects that use kerf from outside.
    outside = [f"-I{layer}/include" for layer in ("support", "dsl", "runtime", "importer")]
    outside += ["-isystem", f"{build}/tests/packaging/include"]
    # It knows the tests of kerf/torch.hpp only where libtorch is found, and they need that.
    for file in (file for file in files if file.parent.name != "torch"):
        batches.append(Batch([file], ["-std=c99" if file.suffix == ".c" else "-std=c++20", *outside]))
    return sorted(batches, key=lambda batch: -len(batch.files))


def findings_in(source: Path, flags: list[str]) -> str:
    command = ["clang-tidy-22", "--quiet", "--config-file=.clang-tidy", str(source), "--", *flags]
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)
    return f"{result.stdout}clang-tidy failed on {source}\n" if result.returncode != 0 else ""


def findings_of(batch: Batch) -> str:
    if len(batch.files) == 1:
        return findings_in(batch.files[0], batch.flags)
    text = ""
    places: list[str] = []
    for file in batch.files:
        lines = (file.read_text().rstrip("\n") + "\n" + SEPARATOR).split("\n")[:-1]
        text += "".join(f"{line}\n" for line in lines)
        places += [f"{file}:{number + 1}" for number in range(len(lines))]
    with tempfile.TemporaryDirectory() as folder:
        pasted = Path(folder) / "batch.cpp"
        pasted.write_text(text)
        findings = findings_in(pasted, batch.flags + [f"-iquote{file.parent}" for file in batch.files])
    if "[clang-diagnostic-error]" in findings:
        # A missing include fails alone too. A name that hides another only in this order is no fault.
        print(f"the batch of {batch.files[0]} does not compile, so each file is checked alone", flush=True)
        return "".join(findings_in(file, batch.flags) for file in batch.files)
    findings = re.sub(re.escape(str(pasted)) + r":(\d+)", lambda match: places[int(match[1]) - 1], findings)
    return findings.replace(str(pasted), f"the batch of {batch.files[0]}")


def main(build: str, jobs: str, *files: str) -> int:
    failed = False
    with ThreadPoolExecutor(int(jobs)) as pool:
        for findings in pool.map(findings_of, batches_for({Path(file) for file in files}, Path(build))):
            print(findings, end="", flush=True)
            failed |= bool(findings)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
