package dev.hawser.netty;

/**
 * When a channel speaks ordinary TCP rather than Hawser's protocol. A channel that has a secret or requires RDMA never
 * does.
 */
public enum PlainTcp {
    /** A peer that does not speak Hawser is refused. */
    NEVER,
    /**
     * A server tells its clients apart by their first bytes. A client says Hawser's hello, and if that is not answered
     * in kind, dials again; it then remembers the server for a minute. Neither hands a hello to its pipeline, however
     * late it comes. See {@link HawserChannelOption#PLAIN_TCP_WAIT}.
     */
    WHEN_NEEDED,
    /** The peer is known not to speak Hawser, and hears nothing of it. */
    ALWAYS
}
