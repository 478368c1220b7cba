package dev.hawser.internal.remote;

import dev.hawser.Message;
import dev.hawser.internal.fabric.Copies;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.wire.Asks;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Violation;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Serves the peer's reads and writes of what has been exposed to it. Keys mean nothing outside this connection. */
final class Lender {
    /** The rate at which a peer can make this end create queue pairs. It has at most one at a time. */
    private static final long OPEN_INTERVAL_NS = 2_000_000;

    private final Shared shared;
    private @Nullable LendingChannel channel;
    private long nextOpenNs;

    /** Whether the last queue pair was given up for memory that its windows could not cover. */
    private boolean needsRanges;

    // Guarded by this, since any thread exposes.
    private final KeyMap<Exposed> exposures = new KeyMap<>();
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
        boolean wanted = !ended && exposed.isOpen() && exposures.get(exposed.key.id()) == null;
        if (wanted) {
            exposures.put(exposed.key.id(), exposed);
        }
        return wanted;
    }

    synchronized void remove(Exposed exposed) {
        if (exposed.equals(exposures.get(exposed.key.id()))) {
            exposures.remove(exposed.key.id());
        }
    }

    synchronized @Nullable Exposed find(long key) {
        return exposures.get(key);
    }

    void end() {
        List<Exposed> left;
        synchronized (this) {
            ended = true;
            left = exposures.values();
        }
        onDrop();
        left.forEach(Exposed::close);
    }

    void onOpen(Control.Offer offer) throws Violation {
        if (channel != null) {
            throw new Violation("it offered a second queue pair for remote memory");
        }
        LendingChannel opened = shared.owner().adopt(new LendingChannel(shared, this, offer, !needsRanges));
        channel = opened;
        opened.whenClosed(() -> {
            channel = null;
            needsRanges = opened.neededRanges();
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

    void read(Message request) throws Violation {
        Exposed exposed = find(Asks.subject(request));
        int length = Asks.length(request);
        Asks.Verdict verdict = judge(exposed, false, Asks.offset(request), length);
        if (exposed != null && verdict == Asks.Verdict.DONE) {
            shared.service().replyWith(exposed.view.segment(), Asks.offset(request), length);
        } else {
            shared.service().reply(verdict, 0);
        }
    }

    void write(Message request) {
        Exposed exposed = find(Asks.subject(request));
        int length = request.size() - Asks.WRITE_HEADER;
        Asks.Verdict verdict = judge(exposed, true, Asks.offset(request), length);
        if (exposed != null && verdict == Asks.Verdict.DONE) {
            try {
                request.copyTo(Asks.WRITE_HEADER, exposed.view.segment(), Asks.offset(request), length);
                Copies.raiseFault();
            } catch (InternalError _) {
                verdict = Asks.Verdict.FAULT;
            }
        }
        shared.service().reply(verdict, 0);
    }

    private static Asks.Verdict judge(@Nullable Exposed exposed, boolean write, long offset, long length) {
        return exposed == null
                ? Asks.Verdict.UNKNOWN
                : Piece.judge(exposed.flags(), exposed.key.size(), write, offset, length);
    }
}
