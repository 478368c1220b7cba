package dev.hawser.examples.blocks;

import dev.hawser.Caller;
import dev.hawser.HawserException;
import dev.hawser.Message;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Duration;
import java.util.Optional;

/** The store as its users see it. Give it {@code node.client(...)} with the addresses of all the replicas. */
public record BlockStore(Caller replicas, Duration timeout) {
    static final byte GET = 0;
    static final byte PUT = 1;
    static final int HEADER = 1 + Long.BYTES;
    static final int NO_SUCH_BLOCK = 1;

    public void put(long id, byte[] block) throws HawserException, InterruptedException {
        replicas.call(timeout, header(PUT, id), block).close();
    }

    public Optional<byte[]> get(long id) throws HawserException, InterruptedException {
        try (Message reply = replicas.call(header(GET, id), timeout)) {
            return Optional.of(reply.toByteArray());
        } catch (HawserException.Failed e) {
            if (e.code() == NO_SUCH_BLOCK) {
                return Optional.empty();
            }
            throw e;
        }
    }

    private static byte[] header(byte operation, long id) {
        return ByteBuffer.allocate(HEADER)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put(operation)
                .putLong(id)
                .array();
    }
}
