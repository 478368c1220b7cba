package dev.hawser.cli;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.lang.System.Logger.Level;
import java.text.MessageFormat;
import java.util.Locale;
import java.util.ResourceBundle;
import org.jspecify.annotations.Nullable;

/**
 * Prints the library's log as single lines. By default it shows only errors, since each command reports its
 * own outcome.
 */
public final class LogLines extends System.LoggerFinder {
    private static volatile Level threshold = Level.ERROR;

    /** Called by the JDK's service loader. */
    public LogLines() {}

    /** Shows this level too, and those above it. */
    static void show(Level level) {
        if (!shown(level)) {
            threshold = level;
        }
    }

    /** Prints a stack trace, with {@code --verbose}. */
    static void trace(Throwable thrown) {
        if (shown(Level.DEBUG)) {
            StringWriter trace = new StringWriter();
            thrown.printStackTrace(new PrintWriter(trace));
            trace.toString().replace("\t", "    ").lines().forEach(Terminal::say);
        }
    }

    private static boolean shown(Level level) {
        return level.getSeverity() >= threshold.getSeverity();
    }

    @Override
    public System.Logger getLogger(String name, Module module) {
        return new Lines(name);
    }

    private record Lines(String name) implements System.Logger {
        @Override
        public String getName() {
            return name;
        }

        @Override
        public boolean isLoggable(Level level) {
            // The JDK's own loggers come here too, and their detail is of no use.
            return shown(level)
                    && (name.startsWith("dev.hawser") || level.getSeverity() >= Level.WARNING.getSeverity());
        }

        @Override
        public void log(Level level, @Nullable ResourceBundle bundle, String message, @Nullable Throwable thrown) {
            if (isLoggable(level)) {
                Terminal.say(level.getName().toLowerCase(Locale.ROOT) + ": " + message
                        + (thrown == null ? "" : ": " + thrown));
                if (thrown != null) {
                    trace(thrown);
                }
            }
        }

        @Override
        public void log(Level level, @Nullable ResourceBundle bundle, String format, Object @Nullable ... values) {
            if (isLoggable(level)) {
                boolean plain = values == null || values.length == 0;
                log(level, bundle, plain ? format : MessageFormat.format(format, values), (Throwable) null);
            }
        }
    }
}
