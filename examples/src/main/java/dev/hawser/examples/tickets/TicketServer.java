package dev.hawser.examples.tickets;

import dev.hawser.HawserException;
import dev.hawser.Node;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.atomic.AtomicLong;

/** Answers each call with the next number. */
public final class TicketServer {
    private TicketServer() {}

    /** Serves until the node closes. */
    public static void start(Node node, String address) throws HawserException {
        AtomicLong issued = new AtomicLong();
        node.listen(address)
                .onAccept(connection -> connection.onMessage(request -> request.reply(ByteBuffer.allocate(Long.BYTES)
                        .order(ByteOrder.LITTLE_ENDIAN)
                        .putLong(issued.incrementAndGet())
                        .array())));
    }
}
