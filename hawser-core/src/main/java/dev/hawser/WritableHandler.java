package dev.hawser;

/** Sends from the loop thread when there is room. It must not block. */
@FunctionalInterface
public interface WritableHandler {
    /** Sends with the {@code try} forms, until one refuses or nothing is left. */
    void onWritable() throws Exception;
}
