ccshim(1)

# NAME

ccshim - say why CUDA kernels did not overlap, and what to change

# SYNOPSIS

*ccshim* _VERB_ [_ARGUMENTS_]

*LD_PRELOAD=$(ccshim shim-path)* _PROGRAM_

# DESCRIPTION

*libccshim.so* records every kernel of an unchanged CUDA program. *ccshim* measures
the real concurrency, says why each kernel waited, and predicts what a change will
win.

Where the program repeats, every verb speaks of its steady steps. Steps come from
ranges named "step", or else from the pattern of launches. A gain is the replay of a
finding's cure, with the tracer's cost taken out, and is the same in every verb.

A _TRACE_ is a .cctrace file, the JSON of PyTorch, JAX or TensorFlow, or a report or
SQLite export of Nsight Systems. It may be compressed, or a folder or archive of traces.
A _TIME_ is in ns, us, ms, s (the default), min or h. An _AMOUNT_ is a time, or a share of
the steady part such as 30%. *ccshim* _VERB_ *--help* describes each option.

# VERBS

*run* [*--output* _PATH_] [*--report* _WHERE_] [*--data*] [*--delay* _TIME_] [*--duration* _TIME_] [*--profiler-api*] [*--max-size* _SIZE_] [*--no-sampling*] [*--graphs* kernels|whole] [*--counters*] [*--counters-interval* _TIME_] [*--standby*|*--standby-attached*] [*--keep-last* _TIME_ [*--on-stall* _TIME_] [*--max-files* _N_]] *--* _PROGRAM_...
	Record the program and its children, and then report. _WHERE_ is stdout (the default), stderr, none or a file.
	*--data* makes a slow run that notes what each operation reads and writes, in place of times.
	*--counters* measures what kernels use, from a sample of the GPU's hardware counters each 1ms.
	*--standby* records nothing until asked; *--standby-attached* (*CCSHIM_STANDBY*=attached) also takes CUPTI at the start. *--keep-last* keeps only that much, in memory, and
	writes it when asked, at exit, and after each stall; the traces of the latest _N_ stalls stay.

*record* _PID_... [*--duration* _TIME_] [*--output* _PATH_] [*--report* _WHERE_] [*--max-size* _SIZE_] [*--counters*] [*--counters-interval* _TIME_]
	Ask running programs and their children for a trace, and then report. They must
	have been started with *--standby* or *--keep-last*. Ctrl-C ends the window early.

*report* _TRACE_... [*--verbose*] [*--by* _PLACE_] [*--html* _FILE_] [*--json* [*--kernels*]]
	Say how long a step takes, what to change, and what that wins. A folder of
	traces is explained as one job. *--by* gives GPU time, launches and idle time
	for each _PLACE_ in the program: line, function or module.

*why* _TRACE_ [_DATA_] _KERNEL_[@_N_] [_OTHER_] [*--stack*]
	Tell why a kernel started when it did, or why it did not overlap another.
	*--stack* shows the libraries' frames too. A data run adds whether the two conflict.

*whatif* _TRACE_... [_CHANGE_ [_LIMIT_]...]... [*--output* _FILE_] [*--html* _FILE_] [*--json*]
	Predict the time with the changes made. With none, rank the findings' cures.

	Changes: *--streams* _N_, *--copy-streams*, *--drop-sync*, *--drop-wait*,
	*--non-blocking*, *--free-async*, *--pin*, *--graph*, *--connections* _N_,
	*--priority* _P_, *--registers* _N_, *--shared* _BYTES_, *--block* _THREADS_,
	*--grid* _BLOCKS_, *--faster* _FACTOR_, *--drop-call*, *--drop-gap*, *--preload*,
	*--stream-wait*, *--async-copy*, *--reuse-memory*, *--keep-pool*, *--prefetch*,
	*--batch-copies*, *--keep-on-gpu*, *--upload-once*, *--thread-streams*, *--chunks* _N_,
	*--launch-first*, *--untimed-events*, *--sms* _N_, *--aside*.

	For several ranks, which are replayed together: *--balance*, *--network* _FACTOR_,
	*--early-collectives*.

	Limits: *--kernel* _NAMES_, *--call* _NAMES_, *--stream* _ID_, *--finding* _N_.

*diff* _BEFORE_ _AFTER_ [*--steps-ratio* _X_] [*--html* _FILE_] [*--json*]
	Say what changed in time, overlap, ledger and findings: by the step, where both
	have steps. *--steps-ratio* compares whole runs, of which _AFTER_ has _X_ times the work.

*check* _TRACE_... _RULE_... [*--allow-incomplete*] [*--json*]
	Fail, with the evidence, unless every rule holds.

	Rules: *--min-overlap* _AMOUNT_, *--max-idle* _AMOUNT_, *--max-cause* _CAUSE_=_AMOUNT_,
	*--overlap* _A_,_B_[,_AMOUNT_], *--max-step* _TIME_, *--baseline* _TRACE_ [*--margin* _AMOUNT_],
	*--no-races*, which needs only a data run.

*export* _TRACE_... *--output* _FILE_
	Write Chrome-trace JSON, for Perfetto.

*plan* *--gpu* _GPU_ [*--sms* _N_] *--kernel* _SHAPE_... [*--json*] | *--list*
	Work out from launch shapes whether kernels can overlap. Needs no GPU or trace.

*merge* _REPORT.json_... [*--verbose*] [*--json*]
	Join the JSON reports of a job's ranks: who waits for whom, why, and what would help.

*doctor*
	Check whether this machine can record, and give a remedy for each problem.

*shim-path*
	Print the path of *libccshim.so*.

# NARROWING

*report*, *why*, *whatif*, *diff*, *check* and *export* take these.

*--from* _TIME_, *--to* _TIME_
	Only this time, counted from the start of the trace.

*--range* _NAME_
	Only work issued inside NVTX ranges or PyTorch annotations of this name.

*--step* _N_
	Only this step, counted from 1 with warm-up.

*--device* _N_
	Only this GPU.

# ENVIRONMENT

*CCSHIM_OUTPUT*
	A folder, or a file name with %p (pid), %h (host) and %r (rank).

*CCSHIM_DELAY*, *CCSHIM_DURATION*, *CCSHIM_PROFILER_API*, *CCSHIM_MAX_SIZE*
	Record a window, as the options of *run* do.

*CCSHIM_STANDBY*=1, *CCSHIM_KEEP_LAST*, *CCSHIM_ON_STALL*, *CCSHIM_MAX_FILES*
	Wait for *record*, as the options of *run* do. *CCSHIM_STANDBY*=0 keeps CUPTI on outside a window.

*CCSHIM_SAMPLING*=0
	Do not look at what threads do between their CUDA calls, as *run --no-sampling*.

*CCSHIM_GRAPHS*=whole
	Record a graph's launch as one operation, without its kernels, as *run --graphs whole*.

*CCSHIM_QUIET*=1
	Print no line at exit.

*CCSHIM_DISABLE*=1
	Record nothing, and leave CUPTI alone.

*CCSHIM_CUPTI*
	The libcupti.so to use if the program has loaded none.

*CCSHIM_SANITIZER*
	The libsanitizer-public.so that *run --data* is to use.

*CCSHIM_ALL_FIELDS*=1
	Have CUPTI 13.3 and later fill whole records, as older ones do.

*CCSHIM_FLUSH*=0 or 1
	Never, or always, fetch GPU records from CUPTI on a timer.

*NO_COLOR*
	Print no colour.

# EXIT STATUS

0 on success, 1 if a rule of *check* fails, and 2 for bad usage or a file that is no
use. *run* exits with the program's status.

# EXAMPLES

```
ccshim run -o app.cctrace -- python train.py
ccshim report app.cctrace --html app.html
ccshim whatif app.cctrace --streams 4
```

# SEE ALSO

The manual, in share/doc/ccshim beside this page's folder.
