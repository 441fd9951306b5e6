// One recording on a canvas: its layout, and what the pointer does. The lanes scroll between a fixed head and foot.

const CLICK_TRAVEL = 4;   // pixels: a hand moves this much in a click
const POINTER_REACH = 3;  // pixels: a thin kernel is hit from this far
const NAMED_SHARE = 0.05; // of a pixel: a cause with less does not show in it

class Timeline {
    /** @param {Stage} stage @param {Recording} recording @param {number} tallest the lanes may be */
    constructor(stage, recording, tallest) {
        this.stage = stage;
        this.recording = recording;
        this.canvas = document.createElement("canvas");
        this.canvas.tabIndex = 0;
        this.canvas.setAttribute("role", "img");
        this.canvas.setAttribute("aria-label", "Timeline. Press n and p to hear its kernels.");
        const lanesHeight = recording.lanes.reduce((sum, lane) => sum + lane.height, 0);
        this.head = OVERVIEW_HEIGHT + AXIS_HEIGHT + (recording.steps.count ? STEP_HEIGHT : 0) +
                    (recording.ledger.length ? LEDGER_HEIGHT : 0);
        this.foot = FOOT_HEIGHT + recording.measured.height;
        this.height = this.head + Math.min(tallest, lanesHeight) + this.foot;
        const spacer = element("div");
        spacer.style.height = `${Math.max(0, lanesHeight - tallest)}px`;
        this.scroller = element("div.scroller", this.canvas, spacer);
        this.canvas.style.height = `${this.height}px`;
        this.scroller.style.height = `${this.height + 2}px`;
        /** @type {{from?: Lane, to?: Lane}} the lanes at the ends of the arrow */
        this.arrow = {};
        /** @type {DataEdge[][]} into the chosen operation, and out of it */
        this.conflicts = [];
        /** @type {{edge: DataEdge, from?: Lane, to?: Lane}[]} */
        this.dataEdges = [];
        this.shift = 0; // its time less the camera's, so that the steps of two timelines can begin together
        this.listen();
    }

    /** @param {Lane} lane */
    topOf(lane) {
        return this.head + lane.top - this.scroller.scrollTop;
    }

    /** @param {number} row */
    reveal(row) {
        const {recording} = this, blamed = recording.ops.blamed[row];
        const to = recording.laneOf("stream", row);
        const from = blamed >= 0 ? recording.laneOf("call", blamed)
                                 : recording.laneOf("stream", recording.rowOf(recording.ops.blocker, row));
        this.arrow = {from, to};
        this.conflicts = recording.conflicts.around(row);
        this.dataEdges =
            this.conflicts.flatMap(edges => edges.slice(0, EDGES_DRAWN))
                .map(edge => (
                         {edge, from: recording.laneOf("stream", edge.from), to: recording.laneOf("stream", edge.to)}));
        if (to && (this.topOf(to) < this.head || this.topOf(to) + to.height > this.height - this.foot))
            this.scroller.scrollTop = to.top - (this.height - this.head - this.foot) / 2;
    }

    /** @param {{from: number, to: number}} view */
    painterOf(view) {
        return new Painter(penOf(this.canvas), this.recording, this.stage.palette,
                           {from: view.from + this.shift, to: view.to + this.shift}, this.canvas.clientWidth);
    }

    draw() {
        const {canvas, recording} = this, width = canvas.clientWidth, foot = this.height - this.foot;
        resizeCanvas(canvas, this.height);
        const painter = this.painterOf(this.stage.camera);
        const lanes =
            recording.lanes.filter(lane => this.topOf(lane) + lane.height > this.head && this.topOf(lane) < foot);
        for (const lane of lanes)
            (lane.kind === "stream" ? painter.streamLane : painter.hostLane).call(painter, lane, this.topOf(lane));
        if (this.stage.showsCriticalPath)
            this.drawPathOnHost(painter);
        if (this.stage.chosen && this.stage.chosen.timeline === this)
            this.drawChoice(painter, this.stage.chosen.row);
        for (const lane of lanes)
            painter.title(lane.title, this.topOf(lane), lane.height);

        painter.box(painter.theme.paper, 0, foot, width, this.foot);
        painter.counter(recording.depth, foot, most => `kernels, 0\u2013${most}`);
        painter.counter(recording.smsCovered, foot + COUNTER_HEIGHT,
                        () => !recording.smsCovered.rows.length ? "SMs not known"
                              : recording.measured.height       ? "SMs, by shape"
                                                                : "SMs, 0\u2013100%");
        recording.measured.draw(painter, foot + FOOT_HEIGHT);
        this.drawHead(painter);
    }

    /** @param {Painter} painter */
    drawHead(painter) {
        const {camera} = this.stage, whole = this.painterOf({from: camera.first, to: camera.last});
        painter.box(painter.theme.paper, 0, 0, painter.width, this.head);
        whole.box(whole.theme.call, whole.xOf(0), 2, whole.xOf(this.recording.legend.length_ns) - whole.xOf(0),
                  OVERVIEW_HEIGHT - 4);
        whole.ledger(2, OVERVIEW_HEIGHT - 4, false);
        whole.title("whole run", -1, OVERVIEW_HEIGHT + 1);
        whole.pen.strokeStyle = whole.theme.ink;
        whole.pen.lineWidth = 2;
        const [left, right] = [camera.from, camera.to].map(time => whole.xOf(time + this.shift));
        whole.pen.strokeRect(left, 1, Math.max(3, right - left), OVERVIEW_HEIGHT - 2);
        painter.axis(OVERVIEW_HEIGHT);
        if (this.recording.steps.count)
            painter.steps(OVERVIEW_HEIGHT + AXIS_HEIGHT);
        if (this.recording.ledger.length) {
            painter.ledger(this.head - LEDGER_HEIGHT + 3, LEDGER_HEIGHT - 5, true);
            painter.title("time went to", this.head - LEDGER_HEIGHT, LEDGER_HEIGHT);
        }
    }

    /** @param {Painter} painter */
    drawPathOnHost(painter) {
        const y = this.head + 1, colour = painter.theme.kernel, track = this.recording.pathOnHost;
        painter.slices(track,
                       (_, x, width) => {
                           painter.box(colour, x, y, width, 4);
                           painter.label("critical path on the host", x, y + 11, width > 170 ? width : 0);
                       },
                       (from, to) => Number(track.rowAt((from + to) / 2) >= 0),
                       (_, x, width) => painter.box(colour, x, y, width, 4));
    }

    /** @param {Painter} painter @param {number} row */
    drawChoice(painter, row) {
        const {ops, calls} = this.recording, {from, to} = this.arrow;
        if (!to)
            return;
        const x = painter.xOf(ops.start[row]), height = 0.75 * (to.height - 7), y = this.topOf(to) + 4;
        painter.outline(x, y - 1, painter.xOf(ops.end[row]) - x, height + 2);
        for (const each of this.dataEdges)
            if (each.from && each.to)
                drawDataEdge(painter, each.edge, this.topOf(each.from) + 7, this.topOf(each.to) + 7);
        if (!from)
            return;
        const spans = ops.blamed[row] >= 0 ? calls : ops;
        const blocker = ops.blamed[row] >= 0 ? ops.blamed[row] : this.recording.rowOf(ops.blocker, row);
        const fromX = Math.max(painter.xOf(spans.start[blocker]),
                               painter.xOf(Math.min(spans.end[blocker], ops.start[row])) - (from === to ? 30 : 6));
        painter.arrow(fromX, this.topOf(from) + from.height / 2 - 2, x, y + height / 2);
    }

    /**
     * What lies under a point: words for it, and an operation's row or -1.
     * @param {number} x @param {number} y
     */
    probe(x, y) {
        const {recording} = this, painter = this.painterOf(this.stage.camera), time = painter.timeAt(x);
        const mean = (/** @type {Track} */ track) => track.mean(time, time + painter.pixel);
        const meaning = (/** @type {number} */ cause) =>
            `${recording.causes[cause].name}: ${recording.causes[cause].meaning}`;
        if (x < GUTTER || y < OVERVIEW_HEIGHT + AXIS_HEIGHT)
            return {text: "", row: -1};
        if (recording.steps.count && y < OVERVIEW_HEIGHT + AXIS_HEIGHT + STEP_HEIGHT) {
            const step = recording.steps.track.rowAt(time);
            return {text: step < 0 ? "" : recording.steps.textOf(step), row: -1};
        }
        if (y < this.head)
            return {
                text: recording.ledger.filter(each => mean(each.track) > NAMED_SHARE)
                          .map(each => meaning(each.cause))
                          .join("\n"),
                row: -1
            };
        if (recording.measured.height && y >= this.height - recording.measured.height)
            return {text: recording.measured.textOf(time, time + painter.pixel), row: -1};
        if (y >= this.height - this.foot)
            return {
                text: `${mean(recording.depth).toFixed(1)} kernels running\n` +
                          `${percentText(mean(recording.smsCovered))} of the SMs, calculated from shapes`,
                row: -1
            };
        const lane = recording.lanes.find(each => y < this.topOf(each) + each.height);
        const row = lane ? lane.track.rowAt(time, POINTER_REACH * painter.pixel) : -1;
        const waiter = lane && lane.waits ? lane.waits.rowAt(time) : -1;
        if (lane && waiter >= 0 && (row < 0 || y > this.topOf(lane) + 0.75 * lane.height))
            return {
                text: `${recording.signatureOf(waiter).name} waits\n${meaning(recording.storyOf(waiter).cause)}`,
                row: waiter
            };
        const sample = lane && lane.samples && row < 0 ? lane.samples.rowAt(time, painter.pixel) : -1;
        if (sample >= 0)
            return {text: sampleText(recording, sample), row: -1};
        if (!lane || row < 0)
            return {text: "", row: -1};
        const length = timeText(lane.track.spans.end[row] - lane.track.spans.start[row]);
        if (lane.kind === "stream")
            return {text: `${recording.signatureOf(row).name}, ${length}`, row};
        const label = recording.legend.labels[(lane.kind === "call" ? recording.calls : recording.ranges).value[row]];
        return {text: `${label.name}, ${length}\n${siteText(label.site)}`, row: -1};
    }

    listen() {
        const {canvas, stage} = this;
        const shareAt = (/** @type {MouseEvent} */ event) => (event.offsetX - GUTTER) / (canvas.clientWidth - GUTTER);
        const jump = (/** @type {MouseEvent} */ event) =>
            stage.camera.centre(stage.camera.first + shareAt(event) * (stage.camera.last - stage.camera.first));
        /** @type {PointerEvent | null} */
        let last = null;
        let travel = 0, isOnOverview = false;
        canvas.addEventListener("pointerdown", event => {
            [last, travel, isOnOverview] = [event, 0, event.offsetY < OVERVIEW_HEIGHT];
            canvas.setPointerCapture(event.pointerId);
        });
        canvas.addEventListener("pointermove", event => {
            showTip(event, last ? "" : this.probe(event.offsetX, event.offsetY).text);
            if (!last)
                return;
            travel += Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY);
            if (isOnOverview)
                jump(event);
            else
                stage.camera.pan((last.clientX - event.clientX) / (canvas.clientWidth - GUTTER));
            this.scroller.scrollTop += last.clientY - event.clientY;
            last = event;
        });
        canvas.addEventListener("pointerup", event => {
            if (isOnOverview)
                jump(event);
            else if (travel < CLICK_TRAVEL)
                stage.choose(this, this.probe(event.offsetX, event.offsetY).row);
        });
        canvas.addEventListener("lostpointercapture", () => { last = null; });
        canvas.addEventListener("pointerleave", event => showTip(event, ""));
        canvas.addEventListener("dblclick", event => stage.camera.zoom(0.25, shareAt(event)));
        canvas.addEventListener("wheel", event => {
            const isSideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
            if (event.ctrlKey || event.metaKey)
                stage.camera.zoom(2 ** Math.max(-1, Math.min(1, event.deltaY / 100)), shareAt(event));
            else if (isSideways || event.shiftKey)
                stage.camera.pan((isSideways ? event.deltaX : event.deltaY) / canvas.clientWidth);
            else
                return;
            event.preventDefault();
        }, {passive: false});
        this.scroller.addEventListener("scroll", () => stage.redraw());
    }
}
