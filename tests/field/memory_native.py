"""Programs whose allocations the preloaded sampler sees, beside memray and heaptrack."""

import json
import re
import shutil
from collections.abc import Callable

from programs import WORKLOADS
from recording import Comparison, Recording, Stacks, folded_stacks, percent

MEMRAY_PEAK = """
import json, memray
peak = memray.FileReader("memray.bin").get_high_watermark_allocation_records()
print(json.dumps([[[frame[0] for frame in each.stack_trace()], each.size] for each in peak]))
"""


def compare_peaks(
    run: Recording, command: str, theirs: Stacks, peer: str, sites: list[str]
) -> Comparison:
    """The site whose bytes at the peak differ most, in percent of the peer's whole peak."""
    run.run(f"./stackwire record --memory -o trace.json -- {command}")
    run.report = json.loads(run.run("./stackwire report --json --metric peak_space trace.json"))
    run.stacks = folded_stacks(
        run.run("./stackwire convert trace.json --metric peak_space --format folded -o -")
    )
    whole = sum(size for _, size in theirs)

    def share(stacks: Stacks, site: str) -> float:
        found = (size for names, size in stacks if any(re.match(site, name) for name in names))
        return percent(sum(found), whole)

    rows = [
        Comparison(f"{site} at the peak", share(run.stacks, site), share(theirs, site), peer)
        for site in sites
    ]
    if min(row.theirs for row in rows) < 1:
        raise RuntimeError(f"{peer} has next to nothing under a site: {rows}")
    return max(rows, key=lambda row: abs(row.ours - row.theirs))


def pandas_memory(run: Recording) -> Comparison:
    python = run.conda("memray", "pandas") / "bin/python3"
    shutil.copy(WORKLOADS / "ledger_report.py", run.folder)
    run.write("peak.py", MEMRAY_PEAK)
    run.run(f"{python} -m memray run -q --trace-python-allocators -o memray.bin ledger_report.py")
    theirs = json.loads(run.run(f"{python} peak.py"))
    sites = [r"load\b", r"label\b"]
    return compare_peaks(run, f"{python} ledger_report.py", theirs, "memray", sites)


def rustc_memory(run: Recording) -> Comparison:
    """Debian's rustc is a Rust program with the default allocator."""
    row = "#[derive(Clone, Debug, PartialEq, Hash)] pub struct Row{} {{ id: u64, name: String }}\n"
    run.write("rows.rs", "".join(map(row.format, range(1500))))
    command = "/usr/bin/rustc --crate-type lib --emit metadata rows.rs"
    run.run(f"heaptrack -o heaptrack {command}")
    (recorded,) = run.folder.glob("heaptrack.*")
    run.run(f"heaptrack_print {recorded} --flamegraph-cost-type peak -F peak.folded")
    theirs = folded_stacks((run.folder / "peak.folded").read_text())
    sites = [".*rustc_expand", ".*rustc_ast_lowering", ".*rustc_typeck"]
    return compare_peaks(run, command, theirs, "heaptrack", sites)


NATIVE_MEMORY: list[Callable[[Recording], Comparison]] = [pandas_memory, rustc_memory]
