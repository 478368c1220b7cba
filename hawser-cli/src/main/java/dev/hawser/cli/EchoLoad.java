package dev.hawser.cli;

import dev.hawser.Connection;
import dev.hawser.HawserException;
import dev.hawser.Message;
import dev.hawser.MessageHandler;
import java.io.IOException;

/** One message at a time: each echo sends the next. */
final class EchoLoad extends Load implements MessageHandler {
    private final Payload payload;
    private final RoundTrips times;
    private long echoed;
    private long sentNs;

    EchoLoad(Connection connection, Payload payload, RoundTrips times) {
        super(connection);
        this.payload = payload;
        this.times = times;
    }

    @Override
    void send() throws HawserException {
        if (echoed == sent) {
            sentNs = System.nanoTime();
            var _ = trySendNext(payload);
        }
    }

    @Override
    public void onMessage(Message echo) throws IOException {
        payload.check(echo, echoed++);
        // The clock is read while the next message is on its way. One reading ends a round trip and starts the next, so
        // their sum is the whole run.
        boolean last = sentNs - endNs >= 0;
        if (!last) {
            var _ = trySendNext(payload);
        }
        long nowNs = System.nanoTime();
        times.add(nowNs - sentNs);
        sentNs = nowNs;
        if (last) {
            endBurst();
        }
    }
}
