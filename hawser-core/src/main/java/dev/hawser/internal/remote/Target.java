package dev.hawser.internal.remote;

import dev.hawser.Message;
import dev.hawser.internal.fabric.Copies;
import dev.hawser.internal.loop.Loop;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.ControlCodec;
import dev.hawser.internal.wire.ServiceRequests;
import dev.hawser.internal.wire.Violation;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Serves the peer's reads and writes of the memory that is exposed to it. Keys are valid only on this connection. */
final class Target {
    /** Limits the rate at which a peer can make this end create queue pairs. The peer has at most one at a time on each rail. */
    private static final long OPEN_INTERVAL_NS = 2_000_000;

    private final RemoteMemory remote;
    private final @Nullable TargetChannel[] channels = new TargetChannel[ControlCodec.MAX_RAILS];
    private long nextOpenNs;

    /**
     * Whether the last queue pair was closed because windows could not cover some memory. If so, the next one registers
     * ranges instead.
     */
    private boolean needsRanges;

    // Guarded by this object's lock, since any thread can expose memory.
    private final KeyMap<ExposureState> exposures = new KeyMap<>();
    private boolean ended;

    Target(RemoteMemory remote) {
        this.remote = remote;
    }

    Loop loop() {
        return remote.loop();
    }

    String peer() {
        return remote.peer();
    }

    /** Returns false if the exposure or the connection has ended. */
    synchronized boolean add(ExposureState exposed) {
        boolean wanted = !ended && exposed.isOpen() && exposures.get(exposed.key.id()) == null;
        if (wanted) {
            exposures.put(exposed.key.id(), exposed);
        }
        return wanted;
    }

    synchronized void remove(ExposureState exposed) {
        if (exposed.equals(exposures.get(exposed.key.id()))) {
            exposures.remove(exposed.key.id());
        }
    }

    synchronized @Nullable ExposureState find(long key) {
        return exposures.get(key);
    }

    void end() {
        List<ExposureState> left;
        synchronized (this) {
            ended = true;
            left = exposures.values();
        }
        for (int rail = 0; rail < channels.length; rail++) {
            onDrop(rail);
        }
        left.forEach(ExposureState::close);
    }

    boolean hasChannel() {
        return Arrays.stream(channels).anyMatch(Objects::nonNull);
    }

    void onOpen(int rail, Control.Offer offer) throws Violation {
        if (channels[rail] != null || offer.rail() != rail) {
            throw new Violation("it offered a second queue pair for remote memory on one rail");
        }
        TargetChannel opened = remote.adopt(new TargetChannel(remote, this, offer, !needsRanges));
        channels[rail] = opened;
        opened.whenClosed(() -> {
            channels[rail] = null;
            needsRanges = opened.neededRanges();
            remote.service().send(rail, opened.droppedMessage());
        });
        long atNs = Math.max(nextOpenNs, loop().nowNs());
        nextOpenNs = atNs + OPEN_INTERVAL_NS;
        opened.answerAt(atNs);
    }

    /**
     * There may be no channel, here or in {@link #onBind}: the peer may have sent its message before it received this
     * end's {@code Dropped}.
     */
    void onDrop(int rail) {
        TargetChannel channel = channels[rail];
        if (channel != null) {
            channel.fail("the other end gave it up");
        }
    }

    void onBind(int rail, long key) throws Violation {
        TargetChannel channel = channels[rail];
        if (channel != null) {
            channel.onBind(key);
        }
    }

    void read(Message request) throws Violation {
        ExposureState exposed = find(ServiceRequests.subject(request));
        int length = ServiceRequests.length(request);
        ServiceRequests.Verdict verdict = judge(exposed, false, ServiceRequests.offset(request), length);
        if (exposed != null && verdict == ServiceRequests.Verdict.DONE) {
            remote.service().replyWith(exposed.view.segment(), ServiceRequests.offset(request), length);
        } else {
            remote.service().reply(verdict, 0);
        }
    }

    void write(Message request) {
        ExposureState exposed = find(ServiceRequests.subject(request));
        int length = request.size() - ServiceRequests.WRITE_HEADER;
        ServiceRequests.Verdict verdict = judge(exposed, true, ServiceRequests.offset(request), length);
        if (exposed != null && verdict == ServiceRequests.Verdict.DONE) {
            try {
                request.copyTo(
                        ServiceRequests.WRITE_HEADER, exposed.view.segment(), ServiceRequests.offset(request), length);
                Copies.raiseFault();
            } catch (InternalError _) {
                verdict = ServiceRequests.Verdict.FAULT;
            }
        }
        remote.service().reply(verdict, 0);
    }

    private static ServiceRequests.Verdict judge(
            @Nullable ExposureState exposed, boolean write, long offset, long length) {
        return exposed == null
                ? ServiceRequests.Verdict.UNKNOWN
                : TransferPiece.judge(exposed.flags(), exposed.key.size(), write, offset, length);
    }
}
