// The panel for a chosen operation: its verdict, its four gates, and what its blocker holds of the GPU.

/** The analyzer's sentence, with this operation's names and times between its marks.
 * @param {Recording} recording @param {number} row @param {string} sentence */
function fillTerms(recording, row, sentence) {
    const {ops, calls, legend} = recording, call = ops.call[row];
    const nameIn = (/** @type {Float64Array} */ column) =>
        (recording.signatureIn(column, row) || {name: "other work"}).name;
    /** @type {Record<string, () => string>} */
    const terms = {
        call: () => recording.labelOf(call).name,
        thread: () => String(legend.threads[calls.thread[call]].id),
        issued: () => timeText(Math.max(0, ops.start[row] - ops.issued[row])),
        ordered: () => timeText(Math.max(0, ops.start[row] - ops.ordered[row])),
        blocker: () => nameIn(ops.blocker),
        blamed: () => ops.blamed[row] >= 0 ? recording.labelOf(ops.blamed[row]).name : nameIn(ops.blocker),
        order_blocker: () => nameIn(ops.orderBlocker),
    };
    return sentence.split("\x01").map((piece, i) => i % 2 ? terms[piece]() : piece).join("");
}

/** @param {Signature} signature */
function shapeText({size, grid, block, registers, shared}) {
    return grid ? `grid ${grid}, block ${block}, ${registers} registers, ${countText(shared || 0)} B of shared memory`
                : size;
}

/** @param {Signature | null} signature @param {string[]} full the resources that let no block in */
function holdings(signature, full) {
    if (!signature || !signature.footprint)
        return null;
    const rows = Object.entries(signature.footprint.held).map(([resource, share]) => {
        const level = element("i"), isFull = full.includes(resource);
        level.style.width = `${100 * Math.min(1, share)}%`;
        return element(isFull ? "div.held.full" : "div.held", resource, element("div", level),
                       percentText(share) + (isFull ? " full" : ""));
    });
    return element("div", element("h2", `${signature.name} holds, by its shape`), ...rows);
}

/** @param {Recording} recording @param {number} row @param {Palette} palette @param {() => void} goToBlocker */
function describeOp(recording, row, palette, goToBlocker) {
    const {ops, legend} = recording, signature = recording.signatureOf(row), story = recording.storyOf(row);
    const cause = recording.causes[story.cause], blocker = recording.signatureIn(ops.blocker, row);
    const name = element("h2", signature.name);
    name.title = signature.full_name;
    const facts = [
        legend.streams[ops.stream[row]].name, `started at ${secondsText(legend.origin_ns + ops.start[row])}`,
        `ran for ${timeText(ops.end[row] - ops.start[row])}`, shapeText(signature),
        ops.critical[row] && "on the critical path"
    ];
    const site = ops.blamed[row] >= 0 ? siteText(recording.labelOf(ops.blamed[row]).site) : "";
    const verdict = element(
        "p.verdict", palette.swatch(cause.name), element("b", cause.name),
        `: ${cause.meaning} (${[story.detail, site, story.confidence].filter(Boolean).join("; ")}) `,
        blocker && recording.rowOf(ops.blocker, row) >= 0 && button("button", goToBlocker, `Go to ${blocker.name}`));
    const gates = Object.entries(story.gates).map(([gate, sentence]) => {
        const isLast = gate === cause.family;
        return element(isLast ? "div.gate.last" : "div.gate", element("span", isLast ? `${gate} \u25b6` : gate),
                       element("span", fillTerms(recording, row, sentence)));
    });
    const words = element(
        "div", name, element("div.faint", facts.filter(Boolean).join("; ")), verdict, ...gates,
        signature.use ? element("div.gate", element("span", "use"), element("span", signature.use.phrase)) : null);
    return [
        words, holdings(blocker, (story.full || "").split("+")) || holdings(signature, []) || "",
        usesPanel(signature) || "", describeStack(legend, recording.placeOf(row))
    ];
}
