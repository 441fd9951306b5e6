"""Holds the offsets and numbers that the shim relies on to NVIDIA's headers of each release, fetched from PyPI."""

import re
import subprocess
import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from product import BUILD, ROOT

RELEASES = {
    "11.8": ["nvidia-cuda-cupti-cu11==11.8.87", "nvidia-cuda-runtime-cu11==11.8.89"],
    "12.4": ["nvidia-cuda-cupti-cu12==12.4.127", "nvidia-cuda-runtime-cu12==12.4.127"],
    "12.8": ["nvidia-cuda-cupti-cu12==12.8.90", "nvidia-cuda-runtime-cu12==12.8.90"],
    "13.0": ["nvidia-cuda-cupti==13.0.85", "nvidia-cuda-runtime==13.0.96"],
    "13.2": ["nvidia-cuda-cupti==13.2.86", "nvidia-cuda-runtime==13.2.86"],
    "13.3": ["nvidia-cuda-cupti==13.3.35", "nvidia-cuda-runtime==13.3.29"],
    "13.5": ["nvidia-cuda-cupti==13.5.76", "nvidia-cuda-runtime==13.5.76"],
}
# What the shim reads by offset or number: the release that brought it, and what NVIDIA calls it.
LATE = {
    "KERNEL_MAX_ACTIVE_CLUSTERS": ("12.4", "offsetof({Kernel}, maxActiveClusters)"),
    "CONTEXT_PARENT": ("12.4", "offsetof({Context}, parentContextId)"),
    "CONTEXT_IS_GREEN": ("12.4", "offsetof({Context}, isGreenContext)"),
    "CONTEXT_SMS": ("12.8", "offsetof({Context}, numMultiprocessors)"),
    "OVERHEAD_CORRELATION": ("12.4", "offsetof({Overhead}, correlationId)"),
    "OVERHEAD_DATA": ("12.4", "offsetof({Overhead}, overheadData)"),
    "KIND_GREEN_CONTEXT": ("13.2", "CUPTI_ACTIVITY_KIND_GREEN_CONTEXT"),
    "GREEN_CONTEXT_ID": ("13.2", "offsetof({GreenContext}, contextId)"),
    "GREEN_CONTEXT_PARENT": ("13.2", "offsetof({GreenContext}, parentContextId)"),
    "GREEN_CONTEXT_DEVICE": ("13.2", "offsetof({GreenContext}, deviceId)"),
    "GREEN_CONTEXT_SMS": ("13.2", "offsetof({GreenContext}, numMultiprocessors)"),
    "DOMAIN_STATE": ("12.4", "CUPTI_CB_DOMAIN_STATE"),
    "STATE_FATAL_ERROR": ("12.4", "CUPTI_CBID_STATE_FATAL_ERROR"),
    "ATTRIBUTE_PER_THREAD_BUFFERS": ("12.4", "CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER"),
    "LAUNCH_ATTRIBUTE_COMPLETION_EVENT": ("12.4", "CU_LAUNCH_ATTRIBUTE_LAUNCH_COMPLETION_EVENT"),
    "DEVICE_ATTRIBUTE_MPS_ENABLED": ("12.4", "CU_DEVICE_ATTRIBUTE_MPS_ENABLED"),
    "ATTRIBUTE_CHOSEN_FIELDS": ("13.3", "CUPTI_ACTIVITY_ATTR_USER_DEFINED_RECORDS"),
    "ATTRIBUTE_THREAD_ID_TYPE": ("13.3", "CUPTI_ACTIVITY_ATTR_THREAD_ID_TYPE"),
}
# The structures of user-defined records: NVIDIA's name for each, and for each of its members.
STRUCTURES = {
    ("FieldChoice", "CUpti_ActivityConfig"): {
        "selection": "fieldSelection",
        "selection.count": "fieldSelection.numFields",
        "selection.ids": "fieldSelection.pFieldIds",
    },
    ("FieldLayout", "CUpti_ActivityFieldLayoutEntry"): {"id": "fieldId", "offset": "offset", "size": "size"},
    ("RecordLayout", "CUpti_ActivityRecordLayout"): {"fields": "pEntries", "field_count": "numFields"},
    ("CompletedBuffer", "CUpti_BufferCallbackCompleteInfo"): {
        "layouts": "ppRecordLayouts",
        "layout_count": "numRecordLayouts",
    },
}
LATE |= {
    f"offsetof({ours}, {member})": ("13.3", f"offsetof({theirs}, {their_member})")
    for (ours, theirs), members in STRUCTURES.items()
    for member, their_member in members.items()
}
CHOSEN_FIELDS = re.findall(r"FIELD\((\w+_FIELD_\w+), (\d+),", (ROOT / "shim/core/record_fields.c").read_text())
LATE |= {f"{number} /* {name} */": ("13.3", name) for name, number in CHOSEN_FIELDS}
# The counters need newer headers, and a data run uses no CUPTI.
SHIM_FILES = [path for path in sorted(ROOT.glob("shim/**/*.c")) if path.parent.name not in ("counters", "data")]
SOURCE = "".join(path.read_text() for path in [*SHIM_FILES, ROOT / "include/ccshim/call_list.h"])


def fields_read():
    """(kind of record, field) for all that the shim reads by name."""
    records = (ROOT / "shim/write/activity_records.c").read_text()
    common = re.findall(r"\(record\)->(\w+)", records)
    fields = set()
    for kind, variable, body in re.findall(
        r"\(const CUpti_Activity([A-Za-z]+)\d* \*(\w+)\)\n\{(.*?)\n\}", records, re.DOTALL
    ):
        names = re.findall(rf"\b{variable}->([\w.]+)", body) + (common if "WORK_COLUMNS" in body else [])
        fields |= {(kind, name) for name in names}
    return sorted(fields)


def fields_not_chosen():
    """Those that the shim reads, and that would be 0 in a user-defined record."""
    chosen = re.findall(
        r"FIELD\(\w+, \d+, ([A-Za-z]+)\d*, ([\w.]+)\)", (ROOT / "shim/core/record_fields.c").read_text()
    )
    return set(fields_read()) - set(chosen) - {("Overhead", "objectKind")}  # chosen_records.c sets that one


def expressions():
    found = [
        what
        for kind, name in fields_read()
        for what in (f"offsetof({{{kind}}}, {name})", f"sizeof((({{{kind}}} *)0)->{name})")
    ]
    found += [f"offsetof({call}_params, {name})" for call, name in re.findall(r"\bAT\((cu\w+), (\w+)\)", SOURCE)]
    found += [
        f"offsetof(CUpti_CallbackData, {name})"
        for name in re.findall(r"data->(\w+)", (ROOT / "shim/capture/calls.c").read_text())
    ]
    found += [f"offsetof(CUpti_GraphData, {name})" for name in re.findall(r"graph->(\w+)", SOURCE)]
    found += [
        "sizeof(CUlaunchAttribute)",
        *(f"offsetof(CUlaunchConfig, {name})" for name in re.findall(r"config->(\w+)", SOURCE)),
    ]
    found += re.findall(r"\bCUPTI_(?:ACTIVITY|CBID|CB|API|ERROR)_\w+|\bCU_(?:LAUNCH|DEVICE|GRAPH)_\w+", SOURCE)
    return sorted(set(found))


def evaluate(includes, toolkit, wanted, structures=None):
    """With `structures` unnamed, of each record's newest structure, which is what that release's library fills."""
    headers = "".join(
        path.read_text(errors="replace") for folder in includes for path in Path(folder).glob("cupti_activity*.h")
    )
    newest = {}
    for kind, number in re.findall(r"\} CUpti_Activity([A-Za-z]+)(\d*);", headers):
        newest[kind] = max(newest.get(kind, 0), int(number or 0))
    names = structures or {kind: f"CUpti_Activity{kind}{number or ''}" for kind, number in newest.items()}
    lines = "".join(f'printf("%ld\\n", (long)({expression.format(**names)}));\n' for expression in wanted)
    program = f'#include <cupti.h>\n#include <stdio.h>\n#include "core/cupti_layout.h"\nint main(void) {{ {lines} }}'
    flags = [
        f"-I{folder}" for folder in [*includes, *toolkit, ROOT / "shim", ROOT / "include"]
    ]  # the wheels lack the toolkit's crt folder
    subprocess.run(
        ["cc", "-w", *flags, "-x", "c", "-", "-o", BUILD / "cupti/layout"], input=program, text=True, check=True
    )
    return subprocess.check_output([BUILD / "cupti/layout"], text=True).split()


def fetch(release):
    folder = BUILD / "cupti" / release
    if not folder.exists():
        subprocess.run(
            [
                BUILD / "tools/bin/pip",
                "install",
                "--quiet",
                "--disable-pip-version-check",
                "--no-deps",
                "--target",
                folder,
                *RELEASES[release],
            ],
            check=True,
        )
    return sorted(folder.glob("nvidia/*/include"))


def main(toolkit):
    (BUILD / "cupti").mkdir(parents=True, exist_ok=True)
    wanted = expressions()
    assert len(wanted) > 200, "the patterns no longer find what the shim reads"
    assert not fields_not_chosen(), f"shim/core/record_fields.c lacks {fields_not_chosen()}"
    used = {
        kind: f"CUpti_Activity{kind}{number}"
        for kind, number in re.findall(r"const CUpti_Activity([A-Za-z]+)(\d*) \*", SOURCE)
    }
    ours, wrong = evaluate([], toolkit, wanted, used), []
    for release in RELEASES:
        late = {name: theirs for name, (since, theirs) in LATE.items() if release >= since}
        pairs = zip(
            [*wanted, *late],
            ours + evaluate([], toolkit, late),
            evaluate(fetch(release), toolkit, [*wanted, *late.values()]),
        )
        differences = [
            f"{release}: {name} is {theirs}, but the shim uses {mine}" for name, mine, theirs in pairs if mine != theirs
        ]
        print("\n".join(differences) or f"CUPTI {release}: {len(wanted) + len(late)} offsets, sizes and numbers agree")
        wrong += differences
    return bool(wrong)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
