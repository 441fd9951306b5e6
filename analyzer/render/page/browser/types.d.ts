// What the analyzer writes, as far as the page reads it.

interface Cause { name: string; meaning: string; family: string }
interface Site { function: string | null; file: string | null; line: number | null; via: string | null }
interface LedgerEntry { cause: string; ns: number; warm_up_ns: number }

interface Device {
    id: number; name: string | null; sms: number | null; headline: string; kernels: number;
    span_ns: number; warm_up_ns: number; ledger: LedgerEntry[]; steps: { slow_note: string | null } | null;
    streams: { id: number }[]; stream_overlap_ns: number[][]; counters_note: string | null;
}

interface Finding {
    number: number; device: number; cause: string; confidence: string; count: number;
    basis: string | null;
    title: string; evidence: string | null; advice: string | null; range: string | null; site: Site | null;
}

interface Rank {
    id: string; rank: number | null; host: string | null; pid: number; trace: string | null; kernels: number;
    span_ns: number; compute_ns: number; communication_ns: number; top_cause: string | null;
}

interface TraceReport {
    complete: boolean; work_missing: boolean; warnings: string[]; source_note: string | null; stuck: { text: string }[];
    hangs: { text: string }[];
    devices: Device[]; findings: Finding[]; warm_up: Finding[]; ranks: Rank[];
    data?: { races: { title: string; advice: string; doubt: string | null }[]; chains: { device: number; text: string }[] };
}

interface Job { headline: string | null; hangs: { text: string }[]; warnings: string[]; straggler: Rank | null; ranks: Rank[] }
interface AcrossStep {
    number: number; ns: number; lanes: number[]; cells: [ns: number, waiting: number, lateBy: number][];
    parts: [rank: number, start: number, end: number, joined: number, lastRank: number, kind: number][];
    path: [rank: number, start: number, end: number, kind: number][];
}

interface Across { has_steps: boolean; kinds: string[]; late: { rank: number; text: string }[]; steps: AcrossStep[] }
interface Change { before_ns: number; after_ns: number }

interface Diff {
    headline: string; before: { steps: object | null }; kernels: (Change & { name: string })[];
    ledger: (Change & { cause: string; step: Change | null })[];
    findings: (Change & { cause: string; title: string; change: string; notable: boolean; step: Change | null })[];
}

interface Prediction { changes: string | null; next_limit: string | null; assumptions: string[] }

interface WhatIf extends Prediction {
    headline: string; measured_ns: number; predicted_ns: number;
    findings: (Finding & Prediction)[];
}

interface Signature {
    name: string; full_name: string; computes: boolean; size: string | null;
    grid: string | null; block: string | null; registers: number | null; shared: number | null;
    footprint: { occupancy: number; waves: number; sms: number; held: Record<string, number> } | null;
    use?: { phrase: string; source: string | null; shares: [label: string, share: number][] };
}

interface Story {
    cause: number; detail: string | null; confidence: string; full: string | null; gates: Record<string, string>;
}

interface Label { name: string; site: Site | null; stack: number }
interface KernelRow { signature: number; launches: number; ns: number; cause: number }

interface Legend {
    signatures: Signature[]; stories: Story[]; labels: Label[]; kernels: KernelRow[];
    streams: { name: string }[]; threads: { id: number; name: string | null }[];
    cases: { number: number; gain: string; is_worth_reading: boolean; row: number; start: number; end: number }[];
    origin_ns: number; length_ns: number; tick_ns: number; typical_step: number;
    note: string | null; predicted: boolean; measured: { name: string; is_rate: boolean; most: number }[];
    frames: [parent: number, name: number, file: number, line: number, isUsers: number][]; texts: string[];
    unknown?: string[];
    states: { name: string; phrase: string }[]; least_sample_ns: number | null;
    flame: { ns: number; note: string | null; shares: { state: number; frame: number; ns: number }[] };
}

// What the page makes of it.

interface Spans { start: Float64Array; end: Float64Array; value: Float64Array }
interface HostSpans extends Spans { thread: Float64Array }
interface Source { report: TraceReport; device: Device; columns: Element; legend: Element }

interface Contents {
    causes: Cause[]; reports: TraceReport[]; sources: Source[]; job?: Job; diff?: Diff; whatif?: WhatIf;
    outcomes?: string[]; across?: Across;
}

interface Lane {
    kind: "range" | "call" | "stream"; title: string; top: number; height: number;
    track: Track; waits?: Track; marked?: Track; charged?: Track; samples?: Track;
}

interface Frame { name: string; file: string; line: number; isUsers: boolean }

interface FlameNode {
    parent: FlameNode | null; children: Map<string, FlameNode>; frame: Frame | null;
    text: string; colour: string; ns: number; box: HTMLElement | null;
}

interface TableColumn<Row> {
    title: string; isWords?: boolean; key(row: Row): number | string; cell(row: Row): string | Node;
}

// Missing from the declarations of TypeScript 4.8.
declare class DecompressionStream extends TransformStream<Uint8Array, Uint8Array> { constructor(format: string) }
