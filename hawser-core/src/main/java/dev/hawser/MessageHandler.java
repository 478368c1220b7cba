package dev.hawser;

/**
 * Takes a stream's messages, one at a time, on its connection's loop. It must not block. An exception from it aborts
 * the connection.
 */
@FunctionalInterface
public interface MessageHandler {
    /** Handles one message, which is valid only until this returns; {@link Message#keep} returns a copy that lasts. */
    void onMessage(Message message) throws Exception;
}
