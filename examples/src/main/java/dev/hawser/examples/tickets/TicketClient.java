package dev.hawser.examples.tickets;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.Node;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Takes tickets, for one thread. After a failure it connects afresh, so it outlives a server's restart. */
public final class TicketClient implements Closeable {
    private final Node node;
    private final String server;
    private @Nullable Connection connection;

    public TicketClient(Node node, String server) {
        this.node = node;
        this.server = server;
    }

    /** Returns the next ticket. A call that fails may still have used one up. */
    public long take(Duration timeout) throws HawserException, InterruptedException {
        Connection current = connection != null ? connection : node.connect(server);
        connection = current;
        try (Message reply = current.call(new byte[0], timeout)) {
            return reply.getLong(0);
        } catch (HawserException e) {
            current.abort();
            connection = null;
            throw e;
        }
    }

    @Override
    public void close() throws IOException {
        if (connection != null) {
            connection.close();
        }
    }
}
