package dev.hawser;

/**
 * What a connection and a node count. Values only grow, and may lag behind the traffic by one turn of the loop. Any
 * thread may read them, without waiting, even after a close.
 */
public enum Counter {
    /** Messages, requests and replies that have been taken for sending. */
    MESSAGES_SENT,
    /** Messages, requests and replies that have arrived whole. */
    MESSAGES_RECEIVED,
    /** The payload of {@link #MESSAGES_SENT}. */
    BYTES_SENT,
    /** The payload of {@link #MESSAGES_RECEIVED}. */
    BYTES_RECEIVED,
    /** Bytes of data frames, headers included, sent over RDMA. */
    RDMA_BYTES_SENT,
    /** Bytes of data frames, headers included, received over RDMA. */
    RDMA_BYTES_RECEIVED,
    /** Bytes of data frames, headers included, sent over TCP. */
    TCP_BYTES_SENT,
    /** Bytes of data frames, headers included, received over TCP. */
    TCP_BYTES_RECEIVED,
    /** Data frames sent. Small messages share one. */
    FRAMES_SENT,
    /** Times that data had to wait for the transport: for a credit, a send slot or room in the socket. */
    CREDIT_STALLS,
    /** Times that data had to wait for the peer's application, or for its node's memory. */
    WINDOW_STALLS,
    /** Connections established. */
    CONNECTIONS_OPENED,
    /** Established connections that have ended. */
    CONNECTIONS_CLOSED,
    /** Connection attempts, in or out, that failed or were refused. A probe that connects and leaves without sending a byte is none. */
    HANDSHAKE_ERRORS,
    /** Connections that wanted RDMA and started on TCP. */
    FALLBACKS,
    /** Paths that failed while their connection carried on. */
    FAILOVERS,
    /** Bytes of the peer's memory that this end's device has fetched with RDMA READ. */
    RDMA_BYTES_READ,
    /** Bytes that this end's device has placed in the peer's memory with RDMA WRITE. */
    RDMA_BYTES_WRITTEN,
    /**
     * Bytes of this end's remote reads and writes that the peer's loop served through messages instead of RDMA READ
     * or WRITE.
     */
    REMOTE_BYTES_COPIED,
    /** Pieces of remote reads and writes that were begun again because their queue pair ended. */
    REMOTE_REPEATS,
    /**
     * The total nanoseconds that the {@link #CONNECTIONS_CLOSED} took to close, each from the start of its close until
     * everything was released.
     */
    CLOSE_NANOS,
    /**
     * Times that the peer had to wait because this end's application had left a whole window of messages unread or
     * not closed.
     */
    READER_STALLS,
    /** Times that sending or receiving had to wait because this node was at its {@link Option#MEMORY_LIMIT}. */
    MEMORY_STALLS,
    /** Bytes of data frames, headers included, sent through shared memory. */
    SHM_BYTES_SENT,
    /** Bytes of data frames, headers included, received through shared memory. */
    SHM_BYTES_RECEIVED,
    /** Times that this end gave up a connection's queue pairs, because others needed the room. */
    PARKINGS,
    /** Calls that this end has begun. Those that are not among the {@link #CALLS_ENDED} are in flight. */
    CALLS_STARTED,
    /** Calls that have ended, in any way. */
    CALLS_ENDED,
    /** The total nanoseconds that the {@link #CALLS_ENDED} took. */
    CALL_NANOS,
    /** Calls whose time passed. */
    CALL_TIMEOUTS,
    /** Calls that ended without a reply for any other reason: an error, a refusal, a cancellation, or the end of the connection. */
    CALL_ERRORS
}
