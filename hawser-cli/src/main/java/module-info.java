/** Hawser's command line. */
@SuppressWarnings("requires-automatic") // HdrHistogram has no module descriptor.
module dev.hawser.cli {
    requires com.google.gson;
    requires dev.hawser;
    requires dev.hawser.interop;
    requires HdrHistogram;
    requires info.picocli;
    requires jdk.management;

    provides System.LoggerFinder with
            dev.hawser.cli.LogLines;
}
