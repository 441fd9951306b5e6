// Fills the page for the GPU and rank that is picked, and connects the controls.

/** @type {Stage | null} */
let currentStage = null;
/** @type {JobView | null} */
let jobView = null;
const WARNINGS_SHOWN = 2; // more would push the timeline off the first screen

/**
 * What the picker offers: one source each, or two that are compared.
 * @param {Contents} contents
 */
function choicesOf({sources, reports, diff, whatif}) {
    if (!diff && !whatif)
        return sources.map(source => [source]);
    const [before, after] = reports.map(report => sources.filter(source => source.report === report));
    return Array.from({length: Math.max(before.length, after.length)},
                      (_, i) => [before[Math.min(i, before.length - 1)], after[Math.min(i, after.length - 1)]]);
}

/** @param {Source} source */
function traceName({report}) {
    const names = report.ranks.map(rank => (rank.trace || "").replace(/.*\//, ""));
    return names[0] + (new Set(names).size > 1 ? " and more" : "");
}

/** @param {Source} source */
function factsText({device, report}) {
    return `GPU ${device.id}, ${device.name || "of unknown model"}${device.sms ? `, ${device.sms} SMs` : ""} \u00b7 ` +
           `${countText(device.kernels, "kernel")} in ${timeText(device.span_ns)} \u00b7 ${
    !report.complete ? "incomplete" : report.work_missing ? "work missing" : "nothing lost"}`;
}

/** @param {TraceReport} report */
function raceTexts({data}) {
    return data ? data.races.map(race => `${race.doubt ? "Possible race" : "Race"}: ${race.title} ${race.advice}`) : [];
}

/** @param {Source} source */
function chainText({report: {data}, device}) {
    return data ? data.chains.filter(chain => chain.device === device.id).map(chain => chain.text).join("") : "";
}

/** @param {TraceReport[]} reports @param {Job} [job] */
function showWarnings(reports, job) {
    const hangs = (job || reports[0] || {hangs: []}).hangs.map(hang => hang.text);
    const texts = reports.flatMap(
        report => [...raceTexts(report), ...report.stuck.map(call => `Stuck: ${call.text}`), ...report.warnings]);
    const warnings =
        Array.from(new Set([...hangs, ...texts, ...(job ? job.warnings : [])]), text => element("p.warning", text));
    byId("warnings")
        .replaceChildren(...warnings.slice(0, WARNINGS_SHOWN), folded("More warnings", warnings.slice(WARNINGS_SHOWN)));
}

/** @param {Contents} contents @param {Source[]} sources @param {Palette} palette */
async function show(contents, sources, palette) {
    const {diff, whatif} = contents, [first] = sources, {ranks} = first.report;
    const recordings = await Promise.all(sources.map(source => Recording.load(source, contents.causes)));
    const titles = diff ? [`Before: ${traceName(first)}`, `After: ${traceName(sources[1])}`]
                   : whatif ? [`Recorded: ${timeText(whatif.measured_ns)} in all`, `Predicted, were it recorded again: ${timeText(whatif.predicted_ns)}`]
                            : [];
    byId("main").hidden = false;
    const stage = currentStage = new Stage(recordings, titles, palette);
    document.title = `${traceName(first)} \u00b7 ccshim`;
    byId("facts").textContent = `${traceName(first)} \u00b7 ${factsText(first)}`;
    byId("headline").textContent =
        (contents.job ? `For ${ranks.length === 1 ? rankText(ranks[0]) : "this GPU"} by itself: ` : "") +
        (diff || whatif || first.device).headline;
    byId("slow-steps").textContent = !diff && first.device.steps ? first.device.steps.slow_note : "";
    showWarnings(sources.filter((_, i) => !recordings[i].legend.predicted).map(source => source.report), contents.job);
    byId("ledger").replaceChildren(...(diff ? ledgerOfDiff(diff, palette) : ledgerOfDevice(first.device, palette)));
    byId("findings")
        .replaceChildren(...(diff     ? findingsOfDiff(diff, palette)
                             : whatif ? findingsOfWhatIf(whatif, contents.outcomes || [], stage)
                                      : findingsOfDevice(first, stage)),
                         element("p.hint", chainText(first)), element("p.hint", first.report.source_note),
                         element("p.hint", first.device.counters_note));
    byId("flames").replaceChildren(
        ...recordings.flatMap(({legend}, i) => flameOf(legend, diff && ["before", "after"][i])));
    byId("tables").replaceChildren(
        ...(diff || whatif ? [] : [kernelTable(recordings[0], stage), overlapMatrix(first.device)]));
    const best = document.querySelector("#findings > button.finding");
    if (best instanceof HTMLElement && !whatif)
        best.click();
    else if (stage.plots.length === stage.timelines.length)
        stage.press("t");
}

function connectControls() {
    const keys = {"zoom-in": "+", "zoom-out": "-", "zoom-all": "0"};
    const redraw = () => {
        if (currentStage)
            currentStage.redraw();
        if (jobView)
            jobView.draw();
    };
    for (const [id, key] of Object.entries(keys))
        byId(id).addEventListener("click", () => currentStage && currentStage.press(key));
    for (const id of ["search", "critical"])
        byId(id).addEventListener("input", () => currentStage && currentStage.applyFilter());
    addEventListener("resize", redraw);
    addEventListener("keydown", event => {
        if (!currentStage || event.ctrlKey || event.metaKey || event.altKey || event.target === byId("picker"))
            return;
        if (event.target !== byId("search")) {
            if (currentStage.press(event.key))
                event.preventDefault();
        } else if (event.key === "Enter") {
            currentStage.advance(event.shiftKey ? -1 : 1);
        } else if (event.key === "Escape") {
            byId("search").blur();
        }
    });
    const dark = matchMedia("(prefers-color-scheme: dark)");
    const setTheme = (/** @type {boolean | undefined} */ isDark) => {
        document.documentElement.classList.toggle("dark", isDark);
        redraw();
    };
    dark.addEventListener("change", () => setTheme(dark.matches));
    byId("theme").addEventListener("click", () => setTheme(undefined));
    setTheme(dark.matches);
}

async function start() {
    connectControls();
    const contents = await readContents(), {job} = contents, palette = new Palette(contents),
          choices = choicesOf(contents);
    const picker = byId("picker");
    picker.hidden = choices.length < 2;
    picker.append(...choices.map(
        ([{report, device}], i) =>
            new Option((job ? `${report.ranks.map(rankText).join(", ")}, ` : "") + `GPU ${device.id}`, String(i))));
    const pick = (/** @type {number} */ i) => {
        picker.value = String(i);
        return show(contents, choices[i], palette);
    };
    const placeOf = (/** @type {Rank} */ rank) =>
        choices.findIndex(([{report}]) => report.ranks.some(each => each.id === rank.id));
    picker.addEventListener("change", () => pick(Number(picker.value)));
    if (job) {
        const pickerOf = (/** @type {Rank} */ rank) => placeOf(rank) < 0 ? null : () => pick(placeOf(rank));
        jobView = contents.across ? new JobView(job, contents.across, pickerOf) : null;
        byId("job").append(
            element("b", job.headline), jobView ? jobView.box : "",
            element("details", element("summary", countText(job.ranks.length, "rank")), rankTable(job, pickerOf)));
        byId("job").hidden = false;
        if (jobView)
            jobView.draw();
    }
    if (choices.length) {
        await pick(job && job.straggler ? Math.max(0, placeOf(job.straggler)) : 0);
    } else {
        byId("headline").textContent = "No GPU work was recorded.";
        showWarnings(contents.reports, job);
    }
    requestAnimationFrame(() => { document.body.dataset.readyAt = String(performance.now()); });
}

start().catch(error => {
    byId("headline").textContent =
        `This page cannot be shown: it is cut short, or the browser is older than 2023 (${error}).`;
    throw error;
});
