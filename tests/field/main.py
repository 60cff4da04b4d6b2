"""Records real programs, and prints a table of the results. scripts/test-field runs it."""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from memory_native import NATIVE_MEMORY
from memory_runtimes import RUNTIME_MEMORY
from planted import PLANTED
from programs import PROGRAMS
from recording import Comparison, Recording, percent
from services import SERVICES, TrueWait

LEAST_COMPLETE_PERCENT = 98
WAIT_TOLERANCE = 0.15
# The shell's prompt takes the last of 24.
SCREEN_LINES = 23
# The functions that stand in a stack where script frames should.
INTERPRETERS = (
    r"_PyEval_EvalFrameDefault|Builtins_InterpreterEntryTrampoline|\[jit\]|\(unread script frame\)"
)


def judge(name: str, run: Recording, comparison: Comparison) -> bool:
    """Prints a program's row."""
    samples = run.report["samples"]
    complete = percent(samples - run.report["truncated"], samples)
    as_machine_code = percent(run.weight(INTERPRETERS), run.weight())
    is_shown_as_machine_code = as_machine_code > 100 - LEAST_COMPLETE_PERCENT
    has_passed = (
        complete >= LEAST_COMPLETE_PERCENT and not is_shown_as_machine_code and comparison.agrees()
    )
    print(
        f"| {name} | {samples} | {complete:.1f}% "
        f"| {'yes' if is_shown_as_machine_code else 'no'} ({as_machine_code:.1f}%) "
        f"| {comparison.what} | {comparison.ours:.1f}% "
        f"| {comparison.theirs:.1f}% ({comparison.source}) | {'ok' if has_passed else 'FAILED'} |",
        flush=True,
    )
    return has_passed


def judge_waits(name: str, run: Recording, truth: TrueWait, notes: list[str]) -> bool:
    """Adds a service's waits, as the plain report has them, to the notes."""
    rows = run.run("./stackwire report trace.json").partition("place and cause\n")[2].splitlines()
    first = re.match(rf" *~?([\d.]+) ms .*{truth.pattern}", rows[0] if rows else "")
    seconds = float(first[1]) / 1000 if first else 0
    has_passed = abs(seconds - truth.seconds) < WAIT_TOLERANCE * truth.seconds and not any(
        re.search(truth.innocent, row) for row in rows if " idle " not in row
    )
    verdict = "ok" if has_passed else "FAILED"
    notes.append(
        f"\n{name}: {seconds:.2f} s beside {truth.seconds:.2f} s by {truth.source}: {verdict}"
    )
    notes.extend(rows)
    return has_passed


def judge_first_screen(name: str, run: Recording, source: Path, notes: list[str]) -> bool:
    """The planted line must lead the own code on the screen that `record` leaves, with its text."""
    lines = source.read_text().splitlines()
    number, code = next((n, text) for n, text in enumerate(lines, 1) if text.endswith("planted"))
    screen = run.printed.splitlines()[-SCREEN_LINES:]
    first_row = "\n".join(screen).partition("own code")[2].split("\n")[1:2]
    has_passed = any(f"{source.name}:{number} " in row and code.strip() in row for row in first_row)
    notes.append(f"\n{name}: {source.name}:{number}: {'ok' if has_passed else 'FAILED'}")
    notes.extend(screen)
    return has_passed


def try_program(
    program: Callable[[Recording], Comparison | TrueWait | Path],
    stackwire: Path,
    tools: Path,
    notes: list[str],
) -> bool:
    name = program.__name__
    folder = Path(tempfile.mkdtemp(prefix=f"stackwire-field-{name}-"))
    folder.chmod(0o777)
    shutil.copy(stackwire, folder / "stackwire")
    run = Recording(folder, tools)
    try:
        truth = program(run)
        if isinstance(truth, TrueWait):
            has_passed = judge_waits(name, run, truth, notes)
        elif isinstance(truth, Path):
            has_passed = judge_first_screen(name, run, truth, notes)
        else:
            has_passed = judge(name, run, truth)
    except (OSError, RuntimeError, subprocess.SubprocessError) as error:
        print(f"| {name} | | | | | | | FAILED |", flush=True)
        notes.append(f"{name}: {error}")
        has_passed = False
    notes.extend(f"{name}: {warning}" for warning in run.report.get("warnings", []))
    if has_passed:
        shutil.rmtree(folder)
    else:
        notes.append(f"{name}: its files are in {folder}")
    return has_passed


def main() -> int:
    by_name: dict[str, Callable[[Recording], Comparison | TrueWait | Path]] = {
        program.__name__: program for program in (*PROGRAMS, *NATIVE_MEMORY, *RUNTIME_MEMORY)
    }
    by_name.update((service.__name__, service) for service in SERVICES)
    by_name.update((program.__name__, program) for program in PLANTED)
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stackwire", type=Path)
    parser.add_argument("tools", type=Path, help="the folder for the programs that it installs")
    parser.add_argument("programs", nargs="*", help=f"of {', '.join(by_name)}; by default all")
    args = parser.parse_args()
    if unknown := set(args.programs) - set(by_name):
        parser.error(f"there is no program {', '.join(unknown)}, only {', '.join(by_name)}")
    columns = [
        "Program",
        "Samples",
        "Complete",
        "Interpreter as machine code",
        "Compared",
        "stackwire",
        "Independent",
        "Result",
    ]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|", flush=True)
    notes: list[str] = []
    results = [
        try_program(by_name[name], args.stackwire, args.tools, notes)
        for name in args.programs or by_name
    ]
    print("", *notes, sep="\n")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
