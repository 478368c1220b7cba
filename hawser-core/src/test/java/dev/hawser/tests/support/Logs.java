package dev.hawser.tests.support;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import java.util.logging.Handler;
import java.util.logging.LogRecord;
import java.util.logging.Logger;

/** Collects what Hawser logs while it is open. */
public final class Logs extends Handler implements AutoCloseable {
    private final Logger logger = Logger.getLogger("dev.hawser");
    private final List<LogRecord> records = new CopyOnWriteArrayList<>();
    private final Consumer<LogRecord> then;

    private Logs(Consumer<LogRecord> then) {
        this.then = then;
    }

    public static Logs collect() {
        return collect(_ -> {});
    }

    public static Logs collect(Consumer<LogRecord> then) {
        Logs logs = new Logs(then);
        logs.logger.addHandler(logs);
        return logs;
    }

    public List<LogRecord> containing(String text) {
        return records.stream()
                .filter(entry -> entry.getMessage().contains(text))
                .toList();
    }

    @Override
    public void publish(LogRecord entry) {
        records.add(entry);
        then.accept(entry);
    }

    @Override
    public void flush() {}

    @Override
    public void close() {
        logger.removeHandler(this);
    }
}
