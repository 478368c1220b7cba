package dev.hawser;

/**
 * Sends from the connection's loop when there is room. It must not block. An exception from it aborts the connection.
 */
@FunctionalInterface
public interface WritableHandler {
    /** Sends with the {@code try} forms, until one refuses or nothing is left. */
    void onWritable() throws Exception;
}
