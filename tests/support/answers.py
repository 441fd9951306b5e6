"""What ccshim tells the user of each fixture, as text to review. Run as a script, it rewrites tests/answers."""

from concurrent.futures import ThreadPoolExecutor

from product import FIXTURES, ROOT, json_of

ANSWERS = ROOT / "tests/answers"
GROUPS = ("samples", "pairs", "workloads", "pytorch", "nsight", "random", "steps", "held_out", "uses")
FINDINGS_KEPT = 5


def percent(part, whole):
    return f"{100 * part / max(whole, 1):.0f}%"


def answer(path):
    report, ranking = json_of("report", path), json_of("whatif", path)
    cures = {cure["number"]: cure for cure in ranking["findings"]}
    lines = [f"== {path.name}", *(device["headline"] for device in report["devices"])]
    for finding in report["findings"][:FINDINGS_KEPT]:
        span = next(d["span_ns"] - d["warm_up_ns"] for d in report["devices"] if d["id"] == finding["device"])
        lines.append(f"{finding['number']}. {finding['title']}")
        lines.append(f"   {finding['cause']} {percent(finding['ns'], span)}, wins {percent(finding['gain_ns'], span)}")
        lines.append(f"   {finding['advice']}")
        if cure := cures.get(finding["number"]):
            lines.append(f"   {cure['changes']}: {percent(cure['predicted_gain_ns'], ranking['replayed_ns'])}")
    return "\n".join(lines) + "\n"


def answers_of(group):
    traces = [
        path for path in (FIXTURES / group).rglob("*") if path.name.endswith((".cctrace", ".json.gz", ".sqlite.gz"))
    ]
    with ThreadPoolExecutor(2) as pool:
        return "\n".join(pool.map(answer, sorted(traces)))


if __name__ == "__main__":
    ANSWERS.mkdir(exist_ok=True)
    for name in GROUPS:
        (ANSWERS / f"{name}.txt").write_text(answers_of(name))
