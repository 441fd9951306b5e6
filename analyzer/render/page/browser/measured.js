// The hardware counters: their rows under the timeline, and a kernel's use.

const MEASURED_HEIGHT = 18;  // pixels, of each row
const LEAST_SAMPLED = 0.001; // of a pixel: less is rounding

class Measured {
    /** @param {ColumnReader} reader @param {Legend} legend */
    constructor(reader, legend) {
        this.sampled = legend.measured.length ? Track.ofSteps(reader.spans()) : null;
        this.rows = legend.measured.map(row => ({...row, track: Track.ofSteps(reader.spans())}));
        this.height = this.rows.length * MEASURED_HEIGHT;
    }

    /** Time without samples is greyed, so that it does not read as idle.
     * @param {Painter} painter @param {number} top */
    draw(painter, top) {
        if (!this.sampled)
            return;
        const sampled = painter.means(this.sampled), floor = new Float64Array(sampled.length);
        painter.columns(painter.theme.panel, top + this.height, floor,
                        sampled.map(share => share < LEAST_SAMPLED ? this.height : 0));
        this.rows.forEach(({name, most, is_rate: isRate, track}, i) => {
            const highs = painter.means(track).map(
                (value, x) => sampled[x] < LEAST_SAMPLED ? 0 : value / sampled[x] / most * (MEASURED_HEIGHT - 2));
            painter.columns(painter.theme.measured, top + (i + 1) * MEASURED_HEIGHT, floor, highs);
            painter.title(isRate ? `${name}, 0\u2013${most} GB/s` : `${name}, measured`, top + i * MEASURED_HEIGHT,
                          MEASURED_HEIGHT);
        });
    }

    /** @param {number} from @param {number} to */
    textOf(from, to) {
        const sampled = this.sampled ? this.sampled.mean(from, to) : 0;
        if (sampled < LEAST_SAMPLED)
            return "not sampled";
        const lines = this.rows.map(({name, is_rate: isRate, track}) => {
            const value = track.mean(from, to) / sampled;
            return `${name} ${isRate ? `${value.toFixed(1)} GB/s` : percentText(value)}`;
        });
        return ["Measured, of the whole GPU:", ...lines].join("\n");
    }
}

/** @param {Signature} signature */
function usesPanel({name, use}) {
    if (!use || !use.shares.length)
        return null;
    const rows = use.shares.map(([label, share]) => {
        const level = element("i");
        level.style.width = `${100 * share}%`;
        return element("div.held.measured", label, element("div", level), percentText(share));
    });
    return element("div.uses", element("h2", `${name} uses, ${use.source}`), element("div", ...rows));
}
