package dev.hawser.cli;

import dev.hawser.Options;
import java.io.IOException;
import java.time.Duration;
import java.util.function.Supplier;

/** {@code hawser ping}: echoes, one at a time, each checked in full. */
final class Ping implements Command {
    private final Supplier<String> peer;
    private final Supplier<Long> count;
    private final Supplier<Integer> size;
    private final Supplier<Duration> timeout;

    Ping(Syntax syntax) {
        peer = syntax.peer();
        count = syntax.option("--count", "N", "10", Parsers::count, "How many echoes.");
        size = syntax.option("--size", "BYTES", "64", Parsers::messageSize, "The size of each, such as 64k.");
        timeout = syntax.timeout();
    }

    @Override
    public void run(Common common, Report report) throws IOException, InterruptedException {
        Options options = common.options();
        Echoes.checkSize(size.get(), options);
        try (Session session = Session.dial(options, peer.get(), report);
                Progress _ = Progress.ofTraffic(true, session.connection()::count)) {
            Payload payload = Payload.fitting(session.connection(), size.get(), Payload.EVERY);
            Echoes echoes = new Echoes(session.connection(), timeout.get());
            RoundTrips times = new RoundTrips();
            for (long sequence = 0; sequence < count.get(); sequence++) {
                times.add(echoes.roundTrip(payload, sequence));
            }
            times.addTo(report.key("size", payload.size()), payload.size());
            session.finish();
        }
    }
}
