package dev.hawser.internal.fabric;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * What happened to an id. Any awaited event may fail to come, and data can arrive before ESTABLISHED.
 *
 * @param id the same object that the channel gave out; for a connect request, a new id that the caller must close
 * @param listener the listening id of a connect request, otherwise null
 * @param status 0, a negated errno, or InfiniBand's reason for a reject: 8 for no listener, 28 for a reject by the
 *     peer's application
 * @param data the private data of the peer's connect, accept or reject. It is padded with zeros, except on iWARP.
 */
@SuppressWarnings("ArrayRecordComponent") // Events are never compared.
public record CmEvent(Kind kind, CmId id, @Nullable CmId listener, int status, byte[] data) {
    /** Returns the private data that carries a token. */
    public static byte[] dataOf(long token) {
        return ByteBuffer.allocate(Long.BYTES)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(token)
                .array();
    }

    /** Returns the token that the private data begins with, or 0 if it is too short. */
    public long token() {
        return data.length < Long.BYTES
                ? 0
                : ByteBuffer.wrap(data).order(ByteOrder.LITTLE_ENDIAN).getLong();
    }
    /** The values of {@code rdma_cm_event_type}, in order. */
    public enum Kind {
        ADDR_RESOLVED,
        ADDR_ERROR,
        ROUTE_RESOLVED,
        ROUTE_ERROR,
        CONNECT_REQUEST,
        /** InfiniBand and RoCE only: the listener has accepted. */
        CONNECT_RESPONSE,
        CONNECT_ERROR,
        UNREACHABLE,
        REJECTED,
        ESTABLISHED,
        /** The peer closed its id or, on iWARP, either end's queue pair failed. */
        DISCONNECTED,
        /** The id, which may be a listener, is dead and must still be closed. */
        DEVICE_REMOVAL,
        MULTICAST_JOIN,
        MULTICAST_ERROR,
        ADDR_CHANGE,
        TIMEWAIT_EXIT
    }
}
