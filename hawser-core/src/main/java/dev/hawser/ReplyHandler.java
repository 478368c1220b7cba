package dev.hawser;

/**
 * Takes the outcome of a {@link Stream#tryCall}, once, on the loop, at the latest when that call's timeout has passed.
 * It must not block. An exception from it aborts the connection.
 */
public interface ReplyHandler {
    /** The reply is valid only until this returns, as a {@link MessageHandler}'s message is. */
    void onReply(Message reply) throws Exception;

    /** The time passed, the server failed or refused the call, or the stream ended. */
    void onFailure(HawserException failure) throws Exception;
}
