package dev.hawser;

/**
 * Sends from the connection's loop when there is room. It must not block. An exception from it aborts the connection.
 */
@FunctionalInterface
public interface WritableHandler {
    /** Should send with the stream's {@code try} methods, until one refuses or nothing is left to send. */
    void onWritable() throws Exception;
}
