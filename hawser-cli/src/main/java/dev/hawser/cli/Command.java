package dev.hawser.cli;

import java.io.IOException;

/** A command. Its constructor declares its arguments on a {@link Syntax}. */
interface Command {
    /** Does the job. What is in the report is printed even if this throws. */
    void run(Common common, Report report) throws IOException, InterruptedException;

    /** Returns whether it opens a node, and so takes the library's options. */
    default boolean opensNode() {
        return true;
    }

    /** Returns whether standard output carries a peer's data, so that nothing else may go there. */
    default boolean writesData() {
        return false;
    }
}
