// One GPU's timeline, from the columns that analyzer/render/page/timeline.c writes. Times are nanoseconds from its start.

const END_BLUR = 3000; // nanoseconds: recorded ends can lie this far into the next kernel
const MOST_LANES = {
    range: 4,
    call: 2,
    stream: 16
}; // of one thread or stream: more would push the others off the screen
const FEW_STREAMS = 4; // fit the screen in taller lanes

class Recording {
    /** @param {Source} source @param {Cause[]} causes */
    static async load(source, causes) {
        const [bytes, legend] = await Promise.all([unpack(source.columns), unpackJson(source.legend)]);
        return new Recording(source, legend, new ColumnReader(bytes, legend.tick_ns), causes);
    }

    /** @param {Source} source @param {Legend} legend @param {ColumnReader} reader @param {Cause[]} causes */
    constructor(source, legend, reader, causes) {
        this.source = source;
        this.legend = legend;
        this.causes = causes;
        this.calls = reader.hostSpans();
        this.charged = reader.hostSpans();
        this.steps = new Steps(reader, legend);
        this.ranges = reader.hostSpans();
        const [signature, stream, story, critical, place, call, blamed, blocker, orderBlocker, issued, ordered, start,
               end] = Array.from({length: 13}, () => reader.column());
        this.ops = {
            signature,
            stream,
            story,
            critical,
            place,
            call,
            blamed,
            blocker,
            orderBlocker,
            issued,
            ordered,
            start,
            end
        };
        this.samples =
            {...reader.hostSpans(), state: reader.column(), holder: reader.column(), holderLabel: reader.column()};
        this.pathOnHost = Track.ofSteps(reader.spans());
        this.depth = Track.ofSteps(reader.spans());
        this.smsCovered = Track.ofSteps(reader.spans());
        this.ledger = causes.map((_, cause) => ({cause, track: Track.ofSteps(reader.spans())}))
                          .filter(({track}) => track.rows.length);
        this.measured = new Measured(reader, legend);
        this.conflicts = new Conflicts(reader, legend);
        this.resolveOps();
        this.waits = {start: new Float64Array(start.length), end: start};
        this.allStarted = start.slice(); // when every operation up to a row has
        for (let row = 1; row < start.length; row++)
            this.allStarted[row] = Math.max(start[row], this.allStarted[row - 1]);
        this.lastKernel = start.length - 1;
        while (this.lastKernel > 0 && !this.signatureOf(this.lastKernel).computes)
            this.lastKernel--;
        this.lanes = this.arrangeLanes();
    }

    /** Turns differences into times, and references to calls into rows or -1. */
    resolveOps() {
        const {call, blamed, issued, ordered, start, end, orderBlocker} = this.ops, tick = this.legend.tick_ns;
        for (let row = 0, lastCall = 0; row < start.length; row++) {
            blamed[row] = blamed[row] ? lastCall + (blamed[row] - 1) / 2 : -1;
            call[row] = call[row] ? (lastCall += (call[row] - 1) / 2) : -1;
            issued[row] = issued[row] * tick + (call[row] >= 0 ? this.calls.end[call[row]] : row ? issued[row - 1] : 0);
            const before = this.rowOf(orderBlocker, row);
            ordered[row] = ordered[row] * tick + (before >= 0 && before < row ? end[before] : issued[row]);
            start[row] = start[row] * tick + Math.max(issued[row], ordered[row]);
            end[row] = end[row] * tick + start[row];
        }
    }

    /**
     * The row that a column of references names, or -1.
     * @param {Float64Array} column @param {number} row
     */
    rowOf(column, row) {
        return column[row] % 2 ? row - (column[row] - 1) / 2 : -1;
    }

    /**
     * The same, for an operation that the page may lack.
     * @param {Float64Array} column @param {number} row
     */
    signatureIn(column, row) {
        if (!column[row])
            return null;
        return column[row] % 2 ? this.signatureOf(this.rowOf(column, row))
                               : this.legend.signatures[column[row] / 2 - 1];
    }

    /** @param {number} row */
    signatureOf(row) {
        return this.legend.signatures[this.ops.signature[row]];
    }

    /** @param {number} row */
    storyOf(row) {
        return this.legend.stories[this.ops.story[row]];
    }

    /** @param {number} call */
    labelOf(call) {
        return this.legend.labels[this.calls.value[call]];
    }

    /** Where the program launched an operation.
     * @param {number} row @returns {Label | undefined} */
    placeOf(row) {
        return this.ops.place[row] ? this.legend.labels[this.ops.place[row] - 1] : this.labelOf(this.ops.call[row]);
    }

    /** A wait is drawn from the issue, but only while it is next. As in the ledger, a wait for the host begins once no
     * issued work waits, and one for other work once that runs. */
    waitsBefore(/** @type {Track} */ track) {
        const {issued, start, blocker} = this.ops, rows = [];
        for (let i = 0; i < track.rows.length; i++) {
            const row = track.rows[i], family = this.causes[this.storyOf(row).cause].family;
            const before = family === "order" ? this.rowOf(blocker, row) : -1;
            const from = family === "host" && row ? this.allStarted[row - 1]
                                                  : Math.max(issued[row], before < 0 ? -Infinity : start[before]);
            this.waits.start[row] = Math.min(start[row], Math.max(from, i ? start[track.rows[i - 1]] : from));
            const fetchesResults = family === "host" && row > this.lastKernel;
            if (family !== "none" && !fetchesResults && this.waits.start[row] < start[row])
                rows.push(row);
        }
        return new Track(this.waits, rows);
    }

    arrangeLanes() {
        /** @type {Lane[]} */
        const lanes = [];
        /** @param {Lane["kind"]} kind @param {string} title @param {number} height @param {Track[]} tracks */
        const add = (kind, title, height, tracks) => tracks.forEach((track, i) => {
            const last = lanes[lanes.length - 1], waits = kind === "stream" ? this.waitsBefore(track) : undefined;
            lanes.push({kind, title: i ? "" : title, top: last ? last.top + last.height : 0, height, track, waits});
        });
        const {threads, streams} = this.legend;
        const ranges = groupRows(this.ranges.thread, threads.length),
              calls = groupRows(this.calls.thread, threads.length),
              charged = groupRows(this.charged.thread, threads.length),
              samples = groupRows(this.samples.thread, threads.length);
        threads.forEach((thread, i) => {
            add("range", `ranges ${thread.id}`, 18, packTracks(this.ranges, ranges[i], MOST_LANES.range));
            const first = lanes.length;
            add("call", `host ${thread.id}`, 22, packTracks(this.calls, calls[i], MOST_LANES.call));
            if (lanes[first]) {
                lanes[first].charged = new Track(this.charged, charged[i]);
                lanes[first].samples = new Track(this.samples, samples[i]);
            }
        });
        const groups = groupRows(this.ops.stream, streams.length).map((rows, i) => ({rows, name: streams[i].name}));
        groups.sort((a, b) => a.name.localeCompare(b.name, "en", {numeric: true}));
        for (const {name, rows} of groups)
            add("stream", name, groups.length > FEW_STREAMS ? 26 : 36,
                packTracks(this.ops, rows, MOST_LANES.stream, END_BLUR));
        return lanes;
    }

    /** @param {"call" | "stream"} kind @param {number} row */
    laneOf(kind, row) {
        return this.lanes.find(lane => lane.kind === kind && lane.track.rows.includes(row));
    }

    /**
     * Marks the operations that pass `test`, or none, and counts them.
     * @param {((row: number) => boolean) | null} test
     */
    mark(test) {
        let count = 0;
        for (const lane of this.lanes) {
            lane.marked =
                test && lane.kind === "stream" ? new Track(this.ops, lane.track.rows.filter(test)) : undefined;
            count += lane.marked ? lane.marked.rows.length : 0;
        }
        return count;
    }
}
