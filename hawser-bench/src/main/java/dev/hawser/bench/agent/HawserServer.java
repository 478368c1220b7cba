package dev.hawser.bench.agent;

import dev.hawser.Access;
import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Lease;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import dev.hawser.Node;
import dev.hawser.SendBuffer;
import java.time.Duration;

/** Serves one connection, on its loop. A call is echoed, except that one of a single byte asks for memory. */
final class HawserServer implements MessageHandler {
    static final int LENT_BYTES = 4 * Library.MAX_SIZE;

    private final Node node;
    private final Connection connection;
    private final Checker checker = new Checker();

    HawserServer(Node node, Connection connection) {
        this.node = node;
        this.connection = connection;
    }

    @Override
    public void onMessage(Message message) throws HawserException, InterruptedException {
        if (message.expectsReply()) {
            answer(message);
            return;
        }
        long stamp = message.getLong(0);
        checker.check(stamp, message.getLong(message.size() - Long.BYTES));
        if ((stamp & Checker.ECHO) != 0) {
            connection.send(message);
        } else if ((stamp & Checker.CONFIRM) != 0) {
            confirm(message, stamp);
        }
    }

    private void confirm(Message message, long stamp) throws HawserException, InterruptedException {
        if ((stamp & Checker.WHOLE) != 0) {
            Checker.checkWhole(message.segment());
        }
        try (SendBuffer out = connection.acquire(Checker.CONFIRMATION)) {
            out.putLong(0, stamp);
            out.putLong(Long.BYTES, stamp);
            out.send(Checker.CONFIRMATION);
        }
    }

    private void answer(Message request) throws HawserException, InterruptedException {
        if (request.size() > 1) {
            request.reply(request);
            return;
        }
        Lease lease = node.grant(Duration.ofDays(1));
        lease.tieTo(connection);
        request.reply(lease.expose(connection, lease.attach(node.allocate(LENT_BYTES)), Access.READ_WRITE)
                .key()
                .toBytes());
    }
}
