// The timelines in view, and what they share: the camera, the chosen operation, the search and the keys.

const NEIGHBOURS_SHOWN = 12; // operations on each side of a chosen one: enough to see a pattern
const LEAST_REACH = 100e3;   // nanoseconds in which to look for them: some launches
const LEAST_MARGIN = 0.08;   // of what is framed, on each side, so that its ends show
const TOO_THIN = 0.001;      // of the view: about a pixel
const TALLEST_LANES = 460;   // pixels: the details below stay on a laptop's screen

class Stage {
    /** @param {Recording[]} recordings @param {string[]} titles @param {Palette} palette */
    constructor(recordings, titles, palette) {
        this.palette = palette;
        this.camera = new Camera(() => this.redraw());
        this.timelines = recordings.map(each => new Timeline(this, each, TALLEST_LANES / recordings.length));
        const scale = Math.max(...recordings.map(each => each.steps.scale()));
        const plots = this.timelines.map(each => each.recording.steps.count ? new StepPlot(each, scale) : null);
        this.plots = plots.flatMap(plot => plot || []);
        this.plotInUse = this.plots[0];
        /** @type {{timeline: Timeline, row: number} | null} */
        this.chosen = null;
        /** @type {((recording: Recording) => (row: number) => boolean) | null} */
        this.filter = null;
        this.showsCriticalPath = false;
        this.isDrawDue = false;
        byId("timelines").replaceChildren(...this.timelines.flatMap(({scroller, recording: {legend}}, i) => {
            const plot = plots[i];
            return [
                titles[i] ? element("h2", titles[i]) : "", plot ? plot.box : "", scroller,
                legend.note ? element("p.hint.warning", legend.note) : ""
            ];
        }));
        byId("step-keys").hidden = !this.plots.length;
        byId("details").replaceChildren();
        this.applyFilter();
        this.showAll();
    }

    /** @param {(timeline: Timeline) => number} shiftOf */
    align(shiftOf) {
        for (const timeline of this.timelines)
            timeline.shift = shiftOf(timeline);
        this.camera.limit(Math.min(...this.timelines.map(each => -each.shift)),
                          Math.max(...this.timelines.map(each => each.recording.legend.length_ns - each.shift)));
    }

    showAll() {
        this.align(() => 0);
        this.camera.showAll();
    }

    /**
     * Frames it. The step that is open in the other timeline begins at the same place.
     * @param {StepPlot | undefined} plot @param {(plot: StepPlot) => number} pick a row, which may be past either end
     */
    openStep(plot, pick) {
        const row = plot ? pick(plot) : -1;
        if (!plot || row < 0 || row >= plot.steps.count)
            return;
        this.plotInUse = plot;
        this.plots.forEach(each => each.mark(each === plot ? row : each.open));
        const starts = new Map(this.plots.map(each => [each.timeline, each.steps.spans.start[each.open]]));
        const start = plot.steps.spans.start[row],
              length = Math.max(...this.plots.map(each => each.steps.lengthOf(each.open)));
        this.align(timeline => starts.has(timeline) ? Number(starts.get(timeline)) - start : 0);
        this.choose(plot.timeline, -1);
        this.camera.show(start - LEAST_MARGIN * length, start + (1 + LEAST_MARGIN) * length);
    }

    redraw() {
        if (!this.isDrawDue)
            requestAnimationFrame(() => {
                this.isDrawDue = false;
                [...this.timelines, ...this.plots].forEach(each => each.draw());
            });
        this.isDrawDue = true;
    }

    /** @param {Timeline} timeline @param {number} row or -1 for none */
    choose(timeline, row) {
        this.chosen = row < 0 ? null : {timeline, row};
        if (this.chosen)
            timeline.reveal(row);
        byId("details").replaceChildren(
            ...(row < 0 ? [] : describeOp(timeline.recording, row, this.palette, () => this.goToBlocker())));
        if (this.chosen)
            byId("details").children[0].after(
                conflictsPanel(timeline.recording, row, timeline.conflicts, other => this.goTo(timeline, other)));
        this.redraw();
    }

    /**
     * Chooses it, and moves the camera only as far as it must.
     * @param {Timeline} timeline @param {number} row
     */
    goTo(timeline, row) {
        const {start, end} = timeline.recording.ops;
        this.choose(timeline, row);
        if (end[row] - start[row] < TOO_THIN * this.camera.width)
            this.fit();
        else if (end[row] - timeline.shift < this.camera.from || start[row] - timeline.shift > this.camera.to)
            this.camera.centre(start[row] - timeline.shift);
    }

    goToBlocker() {
        if (!this.chosen)
            return;
        const {timeline, row} = this.chosen, blocker = timeline.recording.rowOf(timeline.recording.ops.blocker, row);
        if (blocker >= 0)
            this.goTo(timeline, blocker);
    }

    /**
     * Frames the chosen operation, its blocker, and any further time, with some neighbours.
     * @param {number[]} times
     */
    fit(...times) {
        if (!this.chosen)
            return;
        const {timeline: {recording, shift}, row} = this.chosen, {start, end, blocker} = recording.ops;
        const before = recording.rowOf(blocker, row),
              own = [start[row], end[row], ...times, ...(before < 0 ? [] : [start[before]])];
        const from = Math.min(...own), to = Math.max(...own), reach = Math.max(to - from, LEAST_REACH);
        const [earlier, later] =
            [Math.max(0, row - NEIGHBOURS_SHOWN), Math.min(start.length - 1, row + NEIGHBOURS_SHOWN)];
        const margin = (/** @type {number} */ wanted) => Math.max(LEAST_MARGIN * (to - from), Math.min(reach, wanted));
        this.camera.show(from - margin(from - start[earlier]) - shift, to + margin(end[later] - to) - shift);
    }

    /** @param {number} number of a finding */
    showCase(number) {
        const timeline = this.timelines[0],
              found = timeline.recording.legend.cases.find(each => each.number === number);
        this.choose(timeline, found ? found.row : -1);
        if (found && found.row >= 0)
            this.fit(found.start, found.end);
        else
            byId("details").append("This timeline does not hold its example.");
    }

    /**
     * Its middle launch.
     * @param {number} signature
     */
    showKernel(signature) {
        const timeline = this.timelines[0], all = timeline.recording.ops.signature;
        const later = all.indexOf(signature, all.length >> 1);
        this.choose(timeline, later < 0 ? all.lastIndexOf(signature) : later);
        this.fit();
        byId("stage").scrollIntoView({block: "nearest"});
    }

    applyFilter() {
        const wanted = byId("search").value.trim().toLowerCase();
        this.showsCriticalPath = byId("critical").checked;
        this.filter = !wanted && !this.showsCriticalPath ? null : ({legend, causes, ops}) => {
            const byName =
                legend.signatures.map(each => `${each.name} ${each.full_name}`.toLowerCase().includes(wanted));
            const byCause = legend.stories.map(story => causes[story.cause].name === wanted);
            return row => (byName[ops.signature[row]] || byCause[ops.story[row]]) &&
                          (!this.showsCriticalPath || ops.critical[row] > 0);
        };
        const counts = this.timelines.map(({recording}) => recording.mark(this.filter && this.filter(recording)));
        byId("matches").textContent =
            this.filter ? `${counts.map(count => countText(count)).join(" and ")} marked` : "";
        this.redraw();
    }

    /**
     * To the next operation in the order of issue that passes the filter.
     * @param {1 | -1} direction
     */
    advance(direction) {
        const timeline = this.chosen ? this.chosen.timeline : this.timelines[0], {start} = timeline.recording.ops;
        const passes = this.filter ? this.filter(timeline.recording) : () => true;
        const from = this.chosen ? this.chosen.row
                                 : start.findIndex(time => time >= this.camera.from + timeline.shift) - direction;
        for (let steps = 1; steps <= start.length; steps++) {
            const row = (from + direction * steps + 2 * start.length) % start.length;
            if (passes(row)) {
                this.goTo(timeline, row);
                return;
            }
        }
    }

    /**
     * Returns whether the key means anything.
     * @param {string} key
     */
    press(key) {
        const {camera} = this,
              open = (/** @type {(plot: StepPlot) => number} */ pick) => () => this.openStep(this.plotInUse, pick);
        /** @type {[string[], () => void][]} */
        const bindings = [
            [["+", "=", "w"], () => camera.zoom(0.5)],
            [["-", "s"], () => camera.zoom(2)],
            [["0"], () => this.showAll()],
            [["ArrowLeft", "a"], () => camera.pan(-0.2)],
            [["ArrowRight", "d"], () => camera.pan(0.2)],
            [["n"], () => this.advance(1)],
            [["p"], () => this.advance(-1)],
            [["t"], open(plot => plot.steps.typical)],
            [["]", "."], open(plot => plot.open + 1)],
            [["[", ","], open(plot => plot.open - 1)],
            [["}", ">"], open(plot => plot.steps.slowAfter(plot.open, 1))],
            [["{", "<"], open(plot => plot.steps.slowAfter(plot.open, -1))],
            [["b"], () => this.goToBlocker()],
            [["f"], () => this.fit()],
            [["c"], () => byId("critical").click()],
            [["/"], () => byId("search").focus()],
            [["Escape"], () => this.choose(this.timelines[0], -1)],
        ];
        const binding = bindings.find(([keys]) => keys.includes(key));
        if (binding)
            binding[1]();
        return Boolean(binding);
    }
}
