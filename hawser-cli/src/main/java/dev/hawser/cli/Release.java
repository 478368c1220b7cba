package dev.hawser.cli;

import dev.hawser.internal.inspect.InspectionClient;
import java.io.IOException;
import java.util.function.Supplier;

/** {@code hawser release}: ends one entry of another process. */
final class Release implements Command {
    private final Supplier<Long> pid;
    private final Supplier<String> id;

    Release(Syntax syntax) {
        pid = syntax.positional("PID", Parsers::count, "The JVM's process id.");
        id = syntax.positional("ID", Release::id, "The entry, as 'hawser resources' lists it.");
    }

    @Override
    public boolean opensNode() {
        return false;
    }

    @Override
    public void run(Common common, Report report) throws IOException {
        String released = new InspectionClient(pid.get()).release(id.get());
        report.key("released", released).line("released", released);
    }

    private static String id(String text) {
        if (!text.matches("([1-9][0-9]?:)?([0-9]{1,9}\\.)?[0-9]{1,18}")) {
            throw new IllegalArgumentException("'" + text + "' is not an id, such as 1.14");
        }
        return text;
    }
}
