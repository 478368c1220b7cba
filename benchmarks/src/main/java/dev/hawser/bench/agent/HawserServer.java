package dev.hawser.bench.agent;

import dev.hawser.Access;
import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Lease;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import dev.hawser.Node;
import dev.hawser.Region;
import dev.hawser.RemoteKey;
import dev.hawser.SendBuffer;
import dev.hawser.Transfer;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Serves one connection, on its loop. A call is echoed, except that a single byte asks for memory, and a key asks to be read. */
final class HawserServer implements MessageHandler {
    static final int LENT_BYTES = 4 * Library.MAX_SIZE;

    private final Node node;
    private final Connection connection;
    private final Checker checker = new Checker();
    private @Nullable Region landing;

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
        if (Checker.touches(message.size())) {
            Checker.touch(message);
        }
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
        switch (request.size()) {
            case 1 ->
                request.reply(newLease()
                        .expose(connection, allocate(LENT_BYTES), Access.READ_WRITE)
                        .key()
                        .toBytes());
            case RemoteKey.BYTES -> fetch(request.keep());
            default -> request.reply(request);
        }
    }

    private void fetch(Message request) throws HawserException {
        RemoteKey key = RemoteKey.from(request.segment(), 0);
        if (landing == null) {
            landing = allocate(Library.MAX_SIZE);
        }
        Region into = landing.slice(0, key.size());
        connection.startTransfer(List.of(Transfer.read(key, 0, into)), Duration.ofMinutes(1), failure -> {
            if (failure != null) {
                throw failure;
            }
            try (request) {
                Checker.checkWhole(into.segment().asSlice(0, 64));
                request.reply(new byte[0]);
            }
        });
    }

    private Region allocate(int bytes) throws HawserException {
        return newLease().attach(node.allocate(bytes));
    }

    private Lease newLease() throws HawserException {
        Lease lease = node.grant(Duration.ofDays(1));
        lease.tieTo(connection);
        return lease;
    }
}
