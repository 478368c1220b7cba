package dev.hawser.netty;

/**
 * When a channel speaks ordinary TCP rather than Hawser's protocol. A channel that has TLS or a secret, or requires RDMA or shared memory, never
 * does.
 */
public enum PlainTcp {
    /** A peer that does not speak Hawser is refused. */
    NEVER,
    /**
     * A server tells its clients apart by their first bytes. A client sends Hawser's hello. If the server does not
     * answer with a hello, the client dials again with plain TCP, and remembers the server for a minute. Neither end
     * passes a hello to its pipeline, however late the hello arrives. See {@link HawserChannelOption#PLAIN_TCP_WAIT}.
     */
    WHEN_NEEDED,
    /** The peer is known not to speak Hawser, and is sent nothing of Hawser's protocol. */
    ALWAYS
}
