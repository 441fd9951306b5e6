// A job at a glance: a map of its ranks against its steps, and beside it one step's path across the ranks.

const MAP_HEIGHT = 208;  // pixels, at most: the rank's own report stays on the first screen
const TALLEST_ROW = 26;  // pixels: a few ranks should not look like bars
const LABELLED_ROW = 13; // pixels: a line of text
const RANK_GUTTER = 78;  // pixels: "* rank 16383"
const TICKS_HEIGHT = 16;
const LEAST_SHADE = 0.08; // so that a rank that never waits differs from one that is missing

/** In the order of OwnKind, and then the time in which data moves. */
const LEG_KINDS = [
    {name: "kernels", colour: "var(--kernel)"}, {name: "host stalls", colour: FAMILY_COLOURS.host[1]},
    {name: "launching", colour: FAMILY_COLOURS.host[0]}, {name: "moving data", colour: FAMILY_COLOURS.good[0]}
];
const MOVING = LEG_KINDS[3], WAITING = {
    name: "waiting for others",
    colour: FAMILY_COLOURS.order[0]
},
      LATE = {
          name: "late",
          colour: "var(--slow)"
      };

/** @param {{name: string, colour: string}} look */
function keyOf({name, colour}) {
    const swatch = element("i.swatch");
    swatch.style.background = colour;
    return element("span", swatch, name);
}

/** A canvas with a margin for names, which paints in the theme's colours. */
class RankCanvas {
    /** @param {string} id @param {string} label */
    constructor(id, label) {
        this.canvas = Object.assign(document.createElement("canvas"), {id});
        this.canvas.setAttribute("role", "img");
        this.canvas.setAttribute("aria-label", label);
        this.canvas.addEventListener("pointerleave", event => showTip(event, ""));
        this.pen = penOf(this.canvas);
        this.rows = this.rowHeight = this.width = 1;
        /** @type {Map<string, string>} */
        this.colours = new Map();
    }

    /** @param {number} rows */
    clear(rows) {
        [this.rows, this.rowHeight] = [rows, Math.min(TALLEST_ROW, Math.floor(MAP_HEIGHT / rows))];
        this.canvas.style.height = `${rows * this.rowHeight + TICKS_HEIGHT}px`;
        resizeCanvas(this.canvas, rows * this.rowHeight + TICKS_HEIGHT);
        this.width = this.canvas.clientWidth - RANK_GUTTER;
        this.colours.clear();
        this.pen.font = "12px system-ui, sans-serif";
        this.pen.textBaseline = "middle";
    }

    /** @param {string} colour */
    use(colour) {
        if (!this.colours.has(colour))
            this.colours.set(colour, getComputedStyle(this.canvas).getPropertyValue(colour.slice(4, -1)) || colour);
        this.pen.fillStyle = this.pen.strokeStyle = this.colours.get(colour) || colour;
        return this.pen;
    }

    /** @param {number} share of the width beside the names */
    xOf(share) {
        return RANK_GUTTER + Math.max(0, Math.min(1, share)) * this.width;
    }

    /** @param {number} row */
    middleOf(row) {
        return (row + 0.5) * this.rowHeight;
    }

    /** @param {string} colour @param {number} row @param {number} from @param {number} to @param {number} height */
    bar(colour, row, from, to, height) {
        if (to > Math.max(0, from) && from < 1)
            this.use(colour).fillRect(this.xOf(from), Math.round(this.middleOf(row) - height / 2),
                                      Math.max(1, this.xOf(to) - this.xOf(from)), height);
    }

    /** @param {string} text @param {number} row @param {boolean} isLate */
    name(text, row, isLate) {
        this.pen.textAlign = "right";
        const y = Math.max(LABELLED_ROW / 2, this.middleOf(row));
        this.use(isLate ? LATE.colour : "var(--faint)").fillText(isLate ? `* ${text}` : text, RANK_GUTTER - 6, y, 70);
    }

    /** @param {string} text @param {number} share @param {CanvasTextAlign} align */
    tick(text, share, align) {
        this.pen.textAlign = align;
        this.use("var(--faint)").fillText(text, this.xOf(share), this.rows * this.rowHeight + TICKS_HEIGHT / 2 + 1);
    }

    /** The row is -1 outside the plot.
     * @param {MouseEvent} event */
    placeOf({offsetX, offsetY}) {
        const row = Math.floor(offsetY / this.rowHeight), share = (offsetX - RANK_GUTTER) / this.width;
        return {row: row < this.rows && share >= 0 && share < 1 ? row : -1, share};
    }
}

class JobView {
    /** @param {Job} job @param {Across} across @param {(rank: Rank) => (() => void) | null} pickerOf */
    constructor(job, across, pickerOf) {
        this.ranks = job.ranks;
        this.across = across;
        this.pickerOf = pickerOf;
        this.reasons = new Map(across.late.map(({rank, text}) => [rank, text]));
        this.noun = across.has_steps ? "Step" : "Part";
        this.perRow = Math.ceil(job.ranks.length / (MAP_HEIGHT / 2));
        const lateness = across.steps.map(step => step.cells.reduce((most, cell) => Math.max(most, cell[2]), 0));
        const late = lateness.filter(Boolean).sort((a, b) => a - b);
        this.open = late.length ? lateness.indexOf(late[late.length >> 1]) : across.steps.length >> 1;
        this.map = new RankCanvas("rank-map", "Ranks against steps. The left and right keys pick a step");
        this.map.canvas.tabIndex = 0;
        this.path = new RankCanvas("rank-path", "The critical path across ranks");
        this.title = element("b");
        this.summary = element("p.hint");
        this.summary.setAttribute("role", "status");
        const rows = this.perRow > 1 && element("span.faint", `A row shows the latest of ${this.perRow} ranks`);
        this.box = element(
            "div.across",
            element("div",
                    element("div.legend", element("b", `Ranks and ${this.noun.toLowerCase()}s`), keyOf(LATE),
                            keyOf(WAITING), rows),
                    this.map.canvas, element("p.hint", "Click a cell for its path, and for that rank's report below.")),
            element("div", element("div.legend", this.title, ...LEG_KINDS.map(keyOf)), this.path.canvas, this.summary));
        this.listen();
    }

    /** The one that a row stands for: the latest, or else the one that waits least, as the others wait for it.
     * @param {number} row @param {AcrossStep} step */
    rankIn(row, {cells}) {
        const keyOfRank = (/** @type {number} */ i) => cells[i][0] ? cells[i][2] || -cells[i][1] : -Infinity;
        let best = row * this.perRow;
        for (let i = best + 1; i < Math.min(cells.length, (row + 1) * this.perRow); i++)
            best = keyOfRank(i) > keyOfRank(best) ? i : best;
        return best;
    }

    drawMap() {
        const {map, perRow} = this, {steps} = this.across;
        map.clear(Math.ceil(this.ranks.length / perRow));
        const gap = Number(map.rowHeight >= LABELLED_ROW), edge = 1 / map.width;
        for (const isLate of [false, true])
            steps.forEach((step, column) => {
                for (let row = 0; row < map.rows; row++) {
                    const [length, waiting, lateBy] = step.cells[this.rankIn(row, step)];
                    if (!length || isLate !== lateBy > 0)
                        continue;
                    map.pen.globalAlpha = isLate ? 1 : Math.min(1, LEAST_SHADE + waiting / length);
                    map.bar((isLate ? LATE : WAITING).colour, row, column / steps.length,
                            (column + 1) / steps.length - edge, Math.max(map.rowHeight - gap, isLate ? 4 : 0));
                }
            });
        map.pen.globalAlpha = 1;
        map.use("var(--ink)")
            .strokeRect(map.xOf(this.open / steps.length) - 0.5, 0.5, map.width / steps.length,
                        map.rows * map.rowHeight - 1);
        const every = Math.ceil(steps.length * 4 * LETTER_WIDTH / map.width);
        steps.forEach(({number}, i) => i % every || map.tick(String(number), (i + 0.5) / steps.length, "center"));
        this.nameRows();
    }

    /** Late ranks first, and others where there is room. */
    nameRows() {
        const {map, perRow} = this, spacing = map.rowHeight < LABELLED_ROW ? Math.ceil(this.ranks.length / 8) : 1;
        /** @type {number[]} */
        const named = [];
        for (const rank of [...this.reasons.keys(), ...this.ranks.map((_, i) => i).filter(i => i % spacing === 0)]) {
            const row = Math.floor(rank / perRow);
            if (named.some(other => Math.abs(other - row) * map.rowHeight < LABELLED_ROW))
                continue;
            named.push(row);
            map.name(rankText(this.ranks[rank]), row, this.reasons.has(rank));
        }
    }

    drawPath() {
        const {path} = this, {number, ns, lanes, parts, path: legs, cells} = this.across.steps[this.open];
        const hasOthers = legs.some(([rank]) => !lanes.includes(rank));
        const laneOf = (/** @type {number} */ rank) => lanes.includes(rank) ? lanes.indexOf(rank) : lanes.length;
        path.clear(Math.max(1, lanes.length + Number(hasOthers)));
        lanes.forEach((rank, lane) => {
            path.name(rankText(this.ranks[rank]), lane, cells[rank][2] > 0);
            path.bar("var(--paper)", lane, 0, 1, path.rowHeight - 2);
        });
        if (hasOthers)
            path.name("others", lanes.length, false);
        path.pen.globalAlpha = 0.6;
        for (const [rank, start, , joined] of parts)
            path.bar(WAITING.colour, laneOf(rank), start / ns, joined / ns, path.rowHeight - 4);
        for (const [rank, , end, joined] of parts)
            path.bar(MOVING.colour, laneOf(rank), joined / ns, end / ns, path.rowHeight - 4);
        path.pen.globalAlpha = 1;
        path.use("var(--ink)").beginPath();
        for (const [rank, start, end] of legs)
            for (const time of [start, end])
                path.pen.lineTo(path.xOf(time / ns), path.middleOf(laneOf(rank)));
        path.pen.stroke();
        for (const [rank, start, end, kind] of legs)
            path.bar(LEG_KINDS[kind].colour, laneOf(rank), start / ns, end / ns, 6);
        path.tick("0", 0, "left");
        path.tick(timeText(ns), 1, "right");
        this.title.textContent = `${this.noun} ${countText(number)}: the critical path`;
        this.summary.textContent = this.pathText(legs);
    }

    /** @param {AcrossStep["path"]} legs */
    pathText(legs) {
        /** @type {Map<string, number>} */
        const times = new Map();
        for (const [rank, start, end, kind] of legs) {
            const text = LEG_KINDS[kind].name + (LEG_KINDS[kind] === MOVING ? "" : ` on ${rankText(this.ranks[rank])}`);
            times.set(text, (times.get(text) || 0) + end - start);
        }
        const longest = Array.from(times).sort((a, b) => b[1] - a[1]).slice(0, 3);
        return longest.length ? `Longest on it: ${longest.map(([text, ns]) => `${text}, ${timeText(ns)}`).join("; ")}.`
                              : "";
    }

    draw() {
        this.drawMap();
        this.drawPath();
    }

    /** @param {number} column */
    show(column) {
        this.open = Math.max(0, Math.min(this.across.steps.length - 1, column));
        this.draw();
    }

    /** @param {MouseEvent} event */
    cellAt(event) {
        const {row, share} = this.map.placeOf(event), column = Math.floor(share * this.across.steps.length);
        return row < 0 ? null : {column, rank: this.rankIn(row, this.across.steps[column])};
    }

    /** @param {{column: number, rank: number}} cell */
    cellText({column, rank}) {
        const step = this.across.steps[column], [length, waiting, lateBy] = step.cells[rank], own = this.ranks[rank];
        return [
            `${this.noun} ${countText(step.number)}, ${rankText(own)}${own.host ? ` on ${own.host}` : ""}`,
            length ? `Takes ${timeText(length)}, and waits ${timeText(waiting)} for others` : "Not matched",
            lateBy && `Late by ${timeText(lateBy)}: ${this.reasons.get(rank)}`,
            !this.pickerOf(own) && "No timeline in this page"
        ].filter(Boolean)
            .join("\n");
    }

    /** @param {MouseEvent} event */
    laneText(event) {
        const {row, share} = this.path.placeOf(event), {ns, lanes, parts, path} = this.across.steps[this.open];
        const isHere = (/** @type {number[]} */[rank, start, end]) =>
            row === (lanes.includes(rank) ? lanes.indexOf(rank) : lanes.length) && start <= share * ns &&
            share * ns < end;
        const leg = path.find(isHere);
        return [
            leg && `On the path: ${LEG_KINDS[leg[3]].name} on ${rankText(this.ranks[leg[0]])}, ${
                       timeText(leg[2] - leg[1])}`,
            ...parts.filter(isHere).map(([rank, start, end, joined, last, kind]) => {
                const wait = rank === last ? "joins last"
                                           : `waits ${timeText(joined - start)} for ${rankText(this.ranks[last])}`;
                return `In ${this.across.kinds[kind]}, ${rankText(this.ranks[rank])} ${wait}; data moves for ${
                    timeText(end - joined)}`;
            })
        ].filter(Boolean)
            .join("\n");
    }

    listen() {
        const {canvas} = this.map;
        canvas.addEventListener("pointermove", event => {
            const cell = this.cellAt(event);
            showTip(event, cell ? this.cellText(cell) : "");
        });
        canvas.addEventListener("click", event => {
            const cell = this.cellAt(event), pick = cell && this.pickerOf(this.ranks[cell.rank]);
            if (cell)
                this.show(cell.column);
            if (pick)
                pick();
        });
        canvas.addEventListener("keydown", event => {
            const move = new Map([["ArrowLeft", -1], ["ArrowRight", 1]]).get(event.key);
            if (!move || event.altKey || event.ctrlKey || event.metaKey)
                return;
            this.show(this.open + move);
            event.preventDefault();
            event.stopPropagation();
        });
        this.path.canvas.addEventListener("pointermove", event => showTip(event, this.laneText(event)));
    }
}
