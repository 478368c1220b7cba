package dev.hawser;

/** Takes messages on the loop thread. It must not block. */
@FunctionalInterface
public interface MessageHandler {
    /** Handles one message, which is valid only until this returns; {@link Message#keep} makes one that lasts. */
    void onMessage(Message message) throws Exception;
}
