package dev.hawser.internal.remote;

import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Service;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Serves the peer's reads and writes of what has been exposed to it. Keys mean nothing outside this connection. */
final class Lender {
    /** The rate at which a peer can make this end create queue pairs. It has at most one at a time. */
    private static final long OPEN_INTERVAL_NS = 2_000_000;

    private final Shared shared;
    private @Nullable LendingChannel channel;
    private long nextOpenNs;

    // Guarded by this, since any thread exposes.
    private final Map<Long, Exposed> exposures = new LinkedHashMap<>();
    private boolean ended;

    Lender(Shared shared) {
        this.shared = shared;
    }

    Loop loop() {
        return shared.loop();
    }

    String peer() {
        return shared.peer();
    }

    /** Returns false if the exposure or the connection has ended. */
    synchronized boolean add(Exposed exposed) {
        return !ended && exposed.isOpen() && exposures.putIfAbsent(exposed.key.id(), exposed) == null;
    }

    synchronized void remove(Exposed exposed) {
        exposures.remove(exposed.key.id(), exposed);
    }

    synchronized @Nullable Exposed find(long key) {
        return exposures.get(key);
    }

    void end() {
        List<Exposed> left;
        synchronized (this) {
            ended = true;
            left = List.copyOf(exposures.values());
        }
        onDrop();
        left.forEach(Exposed::close);
    }

    void onOpen(Control.Offer offer) throws Violation {
        if (channel != null) {
            throw new Violation("it offered a second queue pair for remote memory");
        }
        LendingChannel opened = shared.owner().adopt(new LendingChannel(shared, this, offer));
        channel = opened;
        opened.whenClosed(() -> {
            channel = null;
            shared.service().send(opened.farewell());
        });
        long atNs = Math.max(nextOpenNs, loop().nowNs());
        nextOpenNs = atNs + OPEN_INTERVAL_NS;
        opened.answerAt(atNs);
    }

    /** This and the next may have crossed the word that the queue pair is gone. */
    void onDrop() {
        if (channel != null) {
            channel.fail("the other end gave it up");
        }
    }

    void onBind(long key) throws Violation {
        if (channel != null) {
            channel.onBind(key);
        }
    }

    Service.Reply read(Service.Read read) {
        Exposed exposed = find(read.key());
        Service.Verdict verdict = judge(exposed, false, read.offset(), read.length());
        return exposed == null || verdict != Service.Verdict.DONE
                ? Service.Reply.of(verdict)
                : new Service.Reply(verdict, 0, exposed.view.segment().asSlice(read.offset(), read.length()));
    }

    Service.Reply write(Service.Write write) {
        Exposed exposed = find(write.key());
        long length = write.data().byteSize();
        Service.Verdict verdict = judge(exposed, true, write.offset(), length);
        if (exposed != null && verdict == Service.Verdict.DONE) {
            MemorySegment.copy(write.data(), 0, exposed.view.segment(), write.offset(), length);
        }
        return Service.Reply.of(verdict);
    }

    private static Service.Verdict judge(@Nullable Exposed exposed, boolean write, long offset, long length) {
        return exposed == null
                ? Service.Verdict.UNKNOWN
                : Piece.judge(exposed.flags(), exposed.key.size(), write, offset, length);
    }
}
