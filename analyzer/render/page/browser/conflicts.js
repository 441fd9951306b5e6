// A chosen operation's data edges, from the columns that analyzer/render/page/conflicts.c writes.

const EDGES_DRAWN = 24, EDGES_NAMED = 6; // each way: more would hide the timeline, and fill the panel
const ARC_HEIGHT = 14;                   // pixels, of an edge within one lane
const CLASHES = [[], ["overwrites", "reads"], ["overwrites", "writes"], ["reads", "writes"]];

/** @typedef {{from: number, to: number, clash: number, isSupposed: boolean, isReuse: boolean}} DataEdge */

class Conflicts {
    /** @param {ColumnReader} reader @param {Legend} legend */
    constructor(reader, legend) {
        this.hidden = reader.column();
        this.counts = reader.column();
        this.backs = reader.column();
        this.kinds = reader.column();
        this.phrases = legend.unknown;
    }

    /** Those into it, and those out of it.
     * @param {number} chosen @returns {DataEdge[][]} */
    around(chosen) {
        /** @type {DataEdge[][]} */
        const sides = [[], []];
        for (let to = 0, edge = 0; to < this.counts.length; to++) {
            for (const end = edge + this.counts[to]; edge < end; edge++) {
                const from = to - this.backs[edge], kind = this.kinds[edge];
                if (from === chosen || to === chosen)
                    sides[Number(from === chosen)].push(
                        {from, to, clash: kind >> 2, isSupposed: Boolean(kind & 2), isReuse: Boolean(kind & 1)});
            }
        }
        return sides;
    }
}

/** From the end of one operation to the start of the other. A dashed one is only supposed, or from reused memory.
 * @param {Painter} painter @param {DataEdge} edge @param {number} fromY @param {number} toY */
function drawDataEdge(painter, edge, fromY, toY) {
    const {pen, recording: {ops}} = painter, path = new Path2D();
    const inset = (/** @type {number} */ row) =>
        Math.min(ARC_HEIGHT, (painter.xOf(ops.end[row]) - painter.xOf(ops.start[row])) / 3);
    const fromX = painter.xOf(ops.end[edge.from]) - inset(edge.from),
          toX = painter.xOf(ops.start[edge.to]) + inset(edge.to);
    const bend = fromY === toY ? fromY - ARC_HEIGHT - Math.min(ARC_HEIGHT, (toX - fromX) / 30) : (fromY + toY) / 2;
    path.moveTo(fromX, fromY);
    path.bezierCurveTo(fromX, bend, toX, bend, toX, toY);
    for (const colour of ["paper", "measured"]) {
        pen.strokeStyle = painter.theme[colour];
        pen.lineWidth = colour === "paper" ? 4 : 2;
        pen.setLineDash(colour !== "paper" && (edge.isSupposed || edge.isReuse) ? [4, 3] : []);
        pen.stroke(path);
    }
    pen.setLineDash([]);
    painter.box(painter.theme.paper, toX - 4, toY - 4, 8, 8);
    painter.box(painter.theme.measured, toX - 3, toY - 3, 6, 6);
}

/** @param {DataEdge} edge @param {string | Node} earlier @param {string | Node} later */
function clashText({clash, isSupposed, isReuse}, earlier, later) {
    const verb = isReuse ? "reuses" : CLASHES[clash][0];
    return element("div", later,
                   ` ${isSupposed ? `may ${verb.slice(0, -1)}` : verb} ${isReuse ? "memory that" : "what"} `, earlier,
                   ` ${CLASHES[clash][1]}`);
}

/** @param {Recording} recording @param {number} row @param {DataEdge[][]} sides @param {(row: number) => void} goTo */
function conflictsPanel(recording, row, sides, goTo) {
    const {phrases, hidden} = recording.conflicts;
    if (!phrases)
        return "";
    const nameOf = (/** @type {number} */ other) =>
        other === row ? "it" : button("button", () => goTo(other), recording.signatureOf(other).name);
    const lines = sides.flatMap(
        edges => [...edges.slice(0, EDGES_NAMED).map(edge => clashText(edge, nameOf(edge.from), nameOf(edge.to))),
                  edges.length > EDGES_NAMED &&
                      element("div.faint", `and ${countText(edges.length - EDGES_NAMED)} more`)]);
    const note = hidden[row] ? `Unknown: it ${phrases[hidden[row]]}.`
                 : sides.every(edges => !edges.length) ? "None on this timeline."
                                                       : "";
    return element("div.conflicts", element("h2", "Its nearest conflicts, in the data run"), element("div", note),
                   ...lines);
}
