// Draws one frame of a timeline.

// All in pixels.
const GUTTER = 112, LETTER_WIDTH = 6.6;
const WIDE_SLICE = 3;     // a thinner one has no room for a gap, and is drawn as a shade
const TICK_SPACING = 130; // at least: a time to the nanosecond fits between two
const STEP_HEIGHT = 18, STATE_HEIGHT = 6;
const OVERVIEW_HEIGHT = 16, AXIS_HEIGHT = 20, LEDGER_HEIGHT = 28, COUNTER_HEIGHT = 30;
const FOOT_HEIGHT = 2 * COUNTER_HEIGHT;
const FEWEST_LETTERS = 4, FEWEST_ON_A_PLATE = 9; // a shorter label says nothing, and a plate hides the stripes

/** Clears it, and gives it the screen's resolution.
 * @param {HTMLCanvasElement} canvas @param {number} height */
function resizeCanvas(canvas, height) {
    canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    penOf(canvas).scale(devicePixelRatio, devicePixelRatio);
}

class Painter {
    /**
     * @param {CanvasRenderingContext2D} pen @param {Recording} recording @param {Palette} palette
     * @param {{from: number, to: number}} view @param {number} width of the canvas
     */
    constructor(pen, recording, palette, view, width) {
        this.pen = pen;
        this.recording = recording;
        this.palette = palette;
        this.from = view.from;
        this.width = width;
        this.pixel = (view.to - view.from) / Math.max(1, width - GUTTER); // nanoseconds
        const style = getComputedStyle(document.documentElement);
        const names = [
            "paper", "panel", "ink", "faint", "line", "kernel", "copy", "on-kernel", "call", "range", "accent", "slow",
            "measured"
        ];
        this.theme = Object.fromEntries(names.map(name => [name, style.getPropertyValue(`--${name}`)]));
        pen.font = "12px system-ui, sans-serif";
        pen.textBaseline = "middle";
    }

    /**
     * Kept near the canvas, since huge coordinates lose precision.
     * @param {number} time
     */
    xOf(time) {
        return Math.max(GUTTER - 2, Math.min(this.width + 2, GUTTER + (time - this.from) / this.pixel));
    }

    /** @param {number} x */
    timeAt(x) {
        return this.from + (x - GUTTER) * this.pixel;
    }

    /** @param {string | CanvasPattern} fill @param {number} x @param {number} y @param {number} width @param {number} height */
    box(fill, x, y, width, height) {
        this.pen.fillStyle = fill;
        this.pen.fillRect(x, y, width, height);
    }

    /** Centred, and cut to fit. Without a colour it gets a plate, to be read over stripes.
     * @param {string} text @param {number} x @param {number} y @param {number} width @param {string} [colour] */
    label(text, x, y, width, colour) {
        const room = Math.floor((width - 8) / LETTER_WIDTH);
        if (room < Math.min(text.length, colour ? FEWEST_LETTERS : FEWEST_ON_A_PLATE))
            return;
        const shown = text.length > room ? `${text.slice(0, room - 1)}\u2026` : text;
        const size = Math.min(width - 6, this.pen.measureText(shown).width), left = x + (width - size) / 2;
        if (!colour)
            this.box(this.theme.paper, left - 3, y - 7, size + 6, 14);
        this.pen.fillStyle = colour || this.theme.ink;
        this.pen.fillText(shown, left, y + 1, size);
    }

    /** @param {string} title @param {number} top @param {number} height */
    title(title, top, height) {
        this.box(this.theme.panel, 0, top, GUTTER, height);
        this.pen.fillStyle = this.theme.faint;
        this.pen.fillText(title, 6, top + height / 2 + 1, GUTTER - 10);
        if (title)
            this.box(this.theme.line, 0, top, this.width, 1);
    }

    /**
     * Passes each slice that can be seen by itself to `wide`. Pixels of thinner ones get a key from `keyAt`, and each
     * run of one key, unless that is 0, goes to `dense`.
     * @param {Track} track
     * @param {(row: number, x: number, width: number) => void} wide
     * @param {(from: number, to: number) => number} keyAt
     * @param {(key: number, x: number, width: number) => void} dense
     */
    slices(track, wide, keyAt, dense) {
        let key = 0, runStart = 0, done = GUTTER;
        for (let i = firstAbove(track.reach, this.from); i < track.rows.length && done < this.width;) {
            const row = track.rows[i], left = this.xOf(track.spans.start[row]), right = this.xOf(track.spans.end[row]);
            if (left >= this.width)
                break;
            if (right - left >= WIDE_SLICE) {
                wide(row, left, right - left);
                i++;
                continue;
            }
            const x = Math.max(done, Math.floor(left)), next = keyAt(this.timeAt(x), this.timeAt(x + 1));
            if (next !== key || x !== done) {
                if (key)
                    dense(key, runStart, done - runStart);
                key = next;
                runStart = x;
            }
            done = x + 1;
            i = Math.max(i, firstAbove(track.reach, this.timeAt(done)));
        }
        if (key)
            dense(key, runStart, done - runStart);
    }

    /** Where slices are thin, a pixel is as strong as it is covered.
     * @param {Track} track @param {number} y @param {number} height @param {string} colour
     * @param {(row: number, x: number, width: number) => void} wide */
    bars(track, y, height, colour, wide) {
        const strength = this.pen.globalAlpha;
        this.slices(track, wide, (from, to) => 1 + Math.round(4 * Math.max(0, Math.min(1, track.mean(from, to)))),
                    (key, x, width) => {
                        this.pen.globalAlpha = strength * key / 5;
                        this.box(colour, x, y, width, height);
                        this.pen.globalAlpha = strength;
                    });
    }

    /** A call has a cause's colour for just the time that the ledger charges to it.
     * @param {Lane} lane @param {number} top */
    hostLane(lane, top) {
        const {legend, calls, ranges, charged} = this.recording, spans = lane.kind === "call" ? calls : ranges;
        const colour = this.theme[lane.kind], y = top + 3, height = lane.height - 5, stripes = lane.charged;
        /** @type {[number, number, number][]} */
        const wide = [];
        if (lane.samples)
            this.states(lane.samples, y + height - STATE_HEIGHT, STATE_HEIGHT);
        this.bars(lane.track, y, height, lane.kind === "call" ? this.theme.copy : colour, (row, x, width) => {
            this.box(colour, x, y, width - 1, height);
            wide.push([row, x, width]);
        });
        if (stripes)
            this.slices(stripes,
                        (row, x, width) => this.box(this.palette.fills[charged.value[row]], x, y, width, height),
                        (from, to) => charged.value[stripes.rowAt((from + to) / 2)] || 0,
                        (cause, x, width) => this.box(this.palette.looks[cause].colour, x, y, width, height));
        for (const [row, x, width] of wide) {
            const isStriped = stripes && stripes.mean(spans.start[row], spans.end[row]) > 0;
            this.label(legend.labels[spans.value[row]].name, x, y + height / 2, width,
                       isStriped ? undefined : this.theme.ink);
        }
    }

    /** What a thread did between its calls.
     * @param {Track} track @param {number} y @param {number} height */
    states(track, y, height) {
        const {legend, samples: {state}} = this.recording;
        this.slices(track, (row, x, width) => this.box(stateColour(legend, state[row]), x, y, width, height),
                    (from, to) => 1 + state[track.rowAt((from + to) / 2)] || 0,
                    (key, x, width) => this.box(stateColour(legend, key - 1), x, y, width, height));
    }

    /** @param {number} top */
    steps(top) {
        const {steps} = this.recording, y = top + 2, height = STEP_HEIGHT - 3;
        const colourOf = (/** @type {number} */ row) => this.theme[steps.kindOf(row).colour];
        this.slices(steps.track,
                    (row, x, width) => {
                        this.box(colourOf(row), x, y, width - 1, height);
                        this.label(width > steps.textOf(row).length * LETTER_WIDTH + 8 ? steps.textOf(row)
                                                                                       : String(steps.numbers[row]),
                                   x, y + height / 2, width,
                                   steps.kindOf(row).colour === "call" ? this.theme.ink : this.theme["on-kernel"]);
                    },
                    (from, to) => 1 + steps.track.rowAt((from + to) / 2),
                    (key, x, width) => this.box(colourOf(key - 1), x, y, width, height));
        this.title("step", top, STEP_HEIGHT);
    }

    /** A late launch has one verdict, but each stretch of its wait has the ledger's cause.
     * @param {number} x @param {number} y @param {number} width @param {number} height
     * @param {number} free where no operation hides a label */
    hostCauses(x, y, width, height, free) {
        for (const {cause, track} of this.recording.ledger) {
            const {start, end} = track.spans, until = this.timeAt(x + width);
            if (this.palette.causes[cause].family !== "host")
                continue;
            for (let i = firstAbove(track.reach, this.timeAt(x)); start[i] < until;
                 i = Math.max(i + 1, firstAbove(track.reach, start[i] + this.pixel))) {
                if (track.heightOf(i) < 1)
                    continue;
                const left = Math.max(x, this.xOf(start[i])), right = Math.min(x + width, this.xOf(end[i]));
                this.box(this.palette.fills[cause], left, y, right - left, height);
                this.label(this.palette.causes[cause].name, Math.max(left, free), y + height / 2,
                           right - Math.max(left, free));
            }
        }
    }

    /** @param {Track} waits @param {Track} ops @param {number} y @param {number} height */
    waits(waits, ops, y, height) {
        const {recording, palette} = this;
        this.slices(
            waits,
            (row, x, width) => {
                const {cause} = recording.storyOf(row), before = firstAbove(ops.reach, recording.ops.start[row]) - 1;
                const free = Math.max(x, before < 0 ? x : this.xOf(ops.reach[before]));
                this.box(palette.fills[cause], x, y, width, height);
                if (palette.causes[cause].family === "host" && recording.ledger.length)
                    this.hostCauses(x, y, width, height, free);
                else
                    this.label(palette.causes[cause].name, free, y + height / 2, x + width - free);
            },
            (from, to) => {
                const row = waits.rowAt((from + to) / 2);
                return row < 0 ? 0 : recording.storyOf(row).cause;
            },
            (cause, x, width) => this.box(palette.looks[cause].colour, x, y + 0.75 * height, width, 0.25 * height));
    }

    /** @param {Track} track @param {number} y @param {number} height */
    ops(track, y, height) {
        this.bars(track, y, height, this.theme.kernel, (row, x, width) => {
            const {name, computes} = this.recording.signatureOf(row), strength = this.pen.globalAlpha;
            this.pen.globalAlpha = 1;
            this.box(this.theme.paper, x, y, width, height);
            this.pen.globalAlpha = strength;
            this.box(computes ? this.theme.kernel : this.theme.copy, x, y, width - 1, height);
            this.label(name, x, y + height / 2, width, this.theme["on-kernel"]);
        });
    }

    /** A wait shows beneath the operation before it, and in full where the stream is empty.
     * @param {Lane} lane @param {number} top */
    streamLane(lane, top) {
        const y = top + 4, height = lane.height - 7;
        this.pen.globalAlpha = lane.marked ? 0.25 : 1;
        if (lane.waits)
            this.waits(lane.waits, lane.track, y, height);
        this.ops(lane.track, y, 0.75 * height);
        this.pen.globalAlpha = 1;
        if (lane.marked)
            this.ops(lane.marked, y, 0.75 * height);
    }

    /**
     * The mean of a step function in each pixel.
     * @param {Track} track
     */
    means(track) {
        const values = new Float64Array(Math.max(0, Math.floor(this.width - GUTTER)));
        for (let i = 0, before = track.areaUntil(this.from); i < values.length; i++) {
            const area = track.areaUntil(this.timeAt(GUTTER + i + 1));
            values[i] = (area - before) / this.pixel;
            before = area;
        }
        return values;
    }

    /** Fills each pixel between two heights above `bottom`.
     * @param {string | CanvasPattern} fill @param {number} bottom @param {Float64Array} lows @param {Float64Array} highs
     * @param {(x: number, width: number, height: number) => void} [onRun] */
    columns(fill, bottom, lows, highs, onRun) {
        this.pen.fillStyle = fill;
        for (let i = 0, first = 0; i < highs.length; i++) {
            const low = Math.round(lows[i]), high = Math.round(highs[i]);
            if (low === Math.round(lows[i + 1]) && high === Math.round(highs[i + 1]))
                continue;
            if (high > low)
                this.pen.fillRect(GUTTER + first, bottom - high, i + 1 - first, high - low);
            if (onRun)
                onRun(GUTTER + first, i + 1 - first, high - low);
            first = i + 1;
        }
    }

    /** @param {number} y @param {number} height @param {boolean} isInFull with stripes and names */
    ledger(y, height, isInFull) {
        let lows = new Float64Array(Math.max(0, Math.floor(this.width - GUTTER)));
        for (const {cause, track} of this.recording.ledger) {
            const highs = this.means(track).map((share, i) => lows[i] + share * height);
            /** @type {[number, number][]} */
            const runs = [];
            this.columns(isInFull ? this.palette.fills[cause] : this.palette.looks[cause].colour, y + height, lows,
                         highs, (x, width, filled) => isInFull && filled === height && runs.push([x, width]));
            for (const [x, width] of runs)
                this.label(this.palette.causes[cause].name, x, y + height / 2, width);
            lows = highs;
        }
    }

    /** @param {Track} track @param {number} top @param {(most: number) => string} titleFor */
    counter(track, top, titleFor) {
        const values = this.means(track), most = Math.max(1, Math.ceil(Math.max(...values) - 0.001));
        const highs = values.map(value => value > 1e-4 ? Math.max(1, value / most * (COUNTER_HEIGHT - 6) + 0.01) : 0);
        this.columns(this.theme.copy, top + COUNTER_HEIGHT, new Float64Array(values.length), highs);
        this.title(titleFor(most), top, COUNTER_HEIGHT);
    }

    /**
     * Times count from the trace's origin, as --from takes them.
     * @param {number} top
     */
    axis(top) {
        const least = TICK_SPACING * this.pixel, power = 10 ** Math.floor(Math.log10(least));
        const step = Math.max(1, power * ([1, 2, 5].find(factor => power * factor >= least) || 10));
        const origin = this.recording.legend.origin_ns, decimals = Math.max(0, 9 - Math.floor(Math.log10(step)));
        const first = Math.max(0, Math.ceil((origin + this.from) / step));
        for (let i = first; i <= first + this.width / TICK_SPACING && this.xOf(i * step - origin) < this.width; i++) {
            const x = Math.round(this.xOf(i * step - origin));
            this.box(this.theme.faint, x, top + 4, 1, AXIS_HEIGHT - 4);
            this.pen.fillText(secondsText(i * step, decimals), x + 4, top + AXIS_HEIGHT / 2 + 1);
        }
        this.title("time", top, AXIS_HEIGHT);
    }

    /** @param {number} x @param {number} y @param {number} width @param {number} height */
    outline(x, y, width, height) {
        this.pen.strokeStyle = this.theme.accent;
        this.pen.lineWidth = 2;
        this.pen.strokeRect(x, y, Math.max(2, width), height);
    }

    /** @param {number} fromX @param {number} fromY @param {number} toX @param {number} toY */
    arrow(fromX, fromY, toX, toY) {
        const {pen} = this, path = new Path2D();
        path.arc(fromX, fromY, 2, 0, 2 * Math.PI);
        path.moveTo(fromX, fromY);
        path.bezierCurveTo(fromX, (fromY + toY) / 2, toX - 45, toY, toX - 2, toY);
        path.moveTo(toX - 10, toY - 6);
        path.lineTo(toX - 2, toY);
        path.lineTo(toX - 10, toY + 6);
        for (const colour of ["paper", "ink"]) {
            pen.strokeStyle = this.theme[colour];
            pen.lineWidth = colour === "paper" ? 5 : 2;
            pen.stroke(path);
        }
    }
}
