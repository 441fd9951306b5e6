// The tables: kernels, the overlap of streams, and a job's ranks.

const ROWS_SHOWN = 100; // at first: thousands would slow the page's opening

/**
 * @template Row
 * @param {Row[]} rows @param {TableColumn<Row>[]} columns
 */
function sortableTable(rows, columns) {
    const body = element("tbody"), sorted = [...rows];
    let shown = ROWS_SHOWN;
    const more = button("button", () => {
        shown += 10 * ROWS_SHOWN;
        fill();
    }, "Show more");
    function fill() {
        body.replaceChildren(...sorted.slice(0, shown).map(
            row => element("tr",
                           ...columns.map(column => element(column.isWords ? "td.words" : "td", column.cell(row))))));
        more.hidden = shown >= sorted.length;
    }
    /** @type {HTMLElement[]} */
    const heads = columns.map(
        (column, i) => element(column.isWords ? "th.words" : "th", button("button", () => {
                                   const order = heads[i].getAttribute("aria-sort");
                                   const ascends = order ? order === "descending" : Boolean(column.isWords);
                                   heads.forEach(head => head.removeAttribute("aria-sort"));
                                   heads[i].setAttribute("aria-sort", ascends ? "ascending" : "descending");
                                   sorted.sort((a, b) => (ascends ? 1 : -1) * (Number(column.key(a) > column.key(b)) -
                                                                               Number(column.key(a) < column.key(b))));
                                   fill();
                               }, column.title)));
    fill();
    return element("div", element("table", element("thead", element("tr", ...heads)), body), more);
}

/**
 * @template Row
 * @param {string} title @param {(row: Row) => number | null} valueOf @param {(value: number) => string} textOf
 * @returns {TableColumn<Row>}
 */
function numberColumn(title, valueOf, textOf = countText) {
    const key = (/** @type {Row} */ row) => {
        const value = valueOf(row);
        return value === null ? -1 : value;
    };
    return {title, key, cell: row => key(row) < 0 ? "-" : textOf(key(row))};
}

/** @param {Recording} recording @param {Stage} stage */
function kernelTable({legend, causes}, stage) {
    const rows =
        legend.kernels.map(row => ({...row, ...legend.signatures[row.signature], verdict: causes[row.cause].name}));
    const product = (/** @type {string | null} */ sizes) =>
        (sizes || "0").split("x").reduce((all, size) => all * Number(size.replace(/,/g, "")), 1);
    const phraseOf = (/** @type {Signature} */ row) => row.use ? row.use.phrase : "-";
    const useColumn = {title: "use, by the counters", isWords: true, key: phraseOf, cell: phraseOf};
    const table = sortableTable(rows, [
        {
            title: "name",
            isWords: true,
            key: row => row.name,
            cell: row => button("button", () => stage.showKernel(row.signature), row.name)
        },
        numberColumn("launches", row => row.launches),
        numberColumn("time", row => row.ns, timeText),
        {title: "grid", key: row => product(row.grid), cell: row => row.grid || "-"},
        {title: "block", key: row => product(row.block), cell: row => row.block || "-"},
        numberColumn("registers", row => row.registers),
        numberColumn("shared B", row => row.shared),
        numberColumn("occupancy", row => row.footprint && row.footprint.occupancy, percentText),
        numberColumn("waves", row => row.footprint && row.footprint.waves, waves => waves.toFixed(2)),
        numberColumn("SMs", row => row.footprint && row.footprint.sms),
        {
            title: "usual verdict",
            isWords: true,
            key: row => row.verdict,
            cell: row => element("span", stage.palette.swatch(row.verdict), row.verdict)
        },
        ...(rows.some(row => row.use) ? [useColumn] : []),
    ]);
    return element("div.kernels", element("h2", "Kernels"), table);
}

/** @param {Device} device */
function overlapMatrix({streams, stream_overlap_ns: matrix}) {
    const rows =
        matrix.map((times, row) => element("tr", element("th", String(streams[row].id)), ...times.map((ns, column) => {
                       const share = row === column ? 0 : ns / (times[row] || 1),
                             cell = element("td", row === column ? "-" : percentText(share));
                       cell.style.background = `rgba(0, 158, 115, ${0.6 * share})`;
                       cell.title = timeText(ns);
                       return cell;
                   })));
    const head = element("tr", element("th", "stream"), ...matrix.map((_, i) => element("th", String(streams[i].id))));
    const cut = matrix.length < streams.length
                    ? ` The busiest ${matrix.length} of ${countText(streams.length, "stream")}.`
                    : "";
    return matrix.length < 2
               ? ""
               : element("div.matrix", element("h2", "Stream overlap"), element("table", head, ...rows),
                         element("p.hint", `Share of a row's busy time in which the column was busy too.${cut}`));
}

/** @param {Rank} rank */
function rankText(rank) {
    return rank.rank === null ? `process ${rank.pid}` : `rank ${rank.rank}`;
}

/** @param {Job} job @param {(rank: Rank) => (() => void) | null} pickerOf */
function rankTable(job, pickerOf) {
    return sortableTable(job.ranks, [
        {
            title: "rank",
            isWords: true,
            key: rank => rank.rank === null ? rank.pid : rank.rank,
            cell: rank => {
                const pick = pickerOf(rank);
                return pick ? button("button", pick, rankText(rank)) : `${rankText(rank)} (no timeline in this page)`;
            }
        },
        {title: "host", isWords: true, key: rank => rank.host || "", cell: rank => rank.host || "-"},
        numberColumn("kernels", rank => rank.kernels),
        numberColumn("span", rank => rank.span_ns, timeText),
        numberColumn("compute", rank => rank.compute_ns, timeText),
        numberColumn("communication", rank => rank.communication_ns, timeText),
        {title: "top cause", isWords: true, key: rank => rank.top_cause || "", cell: rank => rank.top_cause || "-"},
    ]);
}
