package dev.hawser.bench.agent;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import dev.hawser.SendBuffer;
import dev.hawser.WritableHandler;
import java.util.concurrent.CompletableFuture;

/** Runs an {@link Exchange} on a connection's loop, and allocates nothing per message. */
final class HawserTalk implements MessageHandler, WritableHandler {
    final Connection connection;

    private final Exchange exchange = new Exchange();
    private final Payload payload = new Payload();

    HawserTalk(Connection connection) {
        this.connection = connection;
        connection.onMessage(this);
    }

    /** Call it while no test runs. */
    CompletableFuture<Outcome> start(boolean stream, int size, long nanos) {
        CompletableFuture<Outcome> outcome = exchange.begin(stream, size, nanos);
        connection.onWritable(this);
        return outcome;
    }

    @Override
    public void onWritable() throws HawserException {
        int size = exchange.size();
        for (SendBuffer out; exchange.maySend() && (out = connection.tryAcquire(size)) != null; ) {
            long stamp = exchange.next();
            if (Checker.touches(size)) {
                out.put(0, payload.stamped(stamp, size), 0, size);
            } else if ((stamp & Checker.WHOLE) != 0) {
                out.put(0, Checker.PATTERN, 0, size);
            }
            out.putLong(0, stamp);
            out.putLong(size - Long.BYTES, stamp);
            out.send(size);
        }
    }

    @Override
    public void onMessage(Message answer) throws HawserException {
        if (Checker.touches(answer.size())) {
            Checker.touch(answer);
        }
        exchange.onAnswer(answer.getLong(0), answer.getLong(answer.size() - Long.BYTES), answer.size());
        onWritable();
    }
}
