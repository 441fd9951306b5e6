/* The input formats. A new one is a row here, and a file that defines its Format.
 *
 * FORMAT(name, its Format, extension). The first that recognises a file reads it, and of a folder that holds several
 * kinds the first is preferred. */
FORMAT(CCTRACE, cctrace_format, "cctrace")
FORMAT(SQLITE, nsight_export_format, "sqlite")
FORMAT(NSYS_REPORT, nsight_report_format, "nsys-rep")
FORMAT(JSON, kineto_format, "json")
