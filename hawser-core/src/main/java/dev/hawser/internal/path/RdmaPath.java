package dev.hawser.internal.path;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Mapping;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.rdma.Device;
import dev.hawser.internal.rdma.Duty;
import dev.hawser.internal.rdma.LocalPort;
import dev.hawser.internal.rdma.QueuePair;
import dev.hawser.internal.rdma.QueuePairEvents;
import dev.hawser.internal.rdma.Setup;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Endpoint;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Violation;
import java.lang.foreign.MemorySegment;
import java.net.InetSocketAddress;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Frames over a queue pair, one to a SEND, under credits that rule out receiver-not-ready.
 *
 * <p>A receive is free again as soon as its frame has been handled, without the application's help, and is posted just
 * before the frame that grants it. Receives start
 * small and turn large while large frames arrive. A frame that does not fit its credit, or that is not pinned, goes
 * out in PART frames. The last credit is spent only on returning credits, so the two ends cannot deadlock.
 */
public final class RdmaPath extends Path {
    /**
     * A peer's teardown reaches the queue pair on iWARP, and RDMA-CM anywhere, before the CLOSE or PATH_DOWN that
     * explains it comes over TCP. That frame is given this long before the path counts as failed.
     */
    private static final long EXPLANATION_NS = 1_000_000_000;

    private final Pool pool;
    private final Device device;
    private final QueuePair queuePair;
    private final Splitter splitter;
    private final int depth;
    private final long idleNs;
    private final Credits credits = new Credits();
    private final Credits owed = new Credits();
    private int peerDepth;

    /** Room for a short frame in each send slot, reserved for the path's life. */
    private @Nullable Chunk slots;

    private boolean wantLarge;
    private long lastLargeNs;
    private int largePosted;
    private boolean shrinkStalled;

    /** Whether a frame has had to wait since the connection was last told to flush. */
    private boolean refused;

    public RdmaPath(LocalPort local, Options options, int psn, Pool pool, Events events) {
        super(local.device().loop(), "rdma-path", pool, events);
        this.pool = pool;
        this.device = local.device();
        this.depth = options.get(Option.RECEIVE_DEPTH);
        this.idleNs = options.get(Option.IDLE_TRIM).toNanos();
        this.queuePair = new QueuePair(local, Duty.MESSAGES, options, psn, new QueuePairEvents() {
            @Override
            public void onReceive(Chunk buffer, int length) {
                receive(buffer, length);
            }

            @Override
            public void onSendsDone() {
                resume();
            }

            @Override
            public void onFailure(String cause, boolean byPeer) {
                if (byPeer) {
                    failLater(cause, EXPLANATION_NS);
                } else {
                    fail(cause);
                }
            }
        });
        this.splitter = new Splitter(this, device, queuePair);
    }

    /** Creates the queue pair and posts its receives. */
    public Endpoint open() throws FabricException {
        adopt(queuePair).open();
        slots = queuePair.reserveBuffer();
        splitter.open();
        for (int i = 0; i < depth; i++) {
            Chunk buffer = device.takeBuffer(Pool.SMALL, PinBudget.Need.ESSENTIAL);
            queuePair.stageReceive(buffer, 0, Pool.SMALL);
            buffer.release();
        }
        queuePair.post();
        return queuePair.endpoint();
    }

    public LocalPort local() {
        return queuePair.local();
    }

    /** See {@link Setup#answer}. */
    public void answer(Setup setup, Control.Offer offer, long token, Consumer<Optional<InetSocketAddress>> ready)
            throws FabricException {
        grantFirstCredits(offer.endpoint());
        setup.answer(queuePair, offer, token, ready);
    }

    /** See {@link Setup#connect}. */
    public void connect(Setup setup, Control.Answer answer, Runnable connected) throws FabricException {
        // A path that has yet to announce its death has no queue pair left to connect.
        if (alive()) {
            grantFirstCredits(answer.endpoint());
            setup.connect(queuePair, answer, connected);
        }
    }

    /** Says why the path has not come up within {@code time}. */
    public String explainSilence(String time) {
        String awaited = queuePair.awaited();
        return failure()
                .orElse("no probe crossed " + detail() + " within " + time
                        + (awaited.isEmpty() ? "" : ", as RDMA-CM still waited for " + awaited)
                        + "; " + local().advice());
    }

    @Override
    public boolean isRdma() {
        return true;
    }

    @Override
    public boolean ready() {
        splitter.sendParts();
        boolean ready = !splitter.isActive() && canSend();
        if (!ready) {
            refused = true;
        }
        return ready;
    }

    @Override
    public void send(Chunk head, int headOffset, int headLength, @Nullable Chunk body, int bodyOffset, int bodyLength) {
        int length = headLength + bodyLength;
        Mapping headPin = length <= credits.nextBytes() ? device.pin(head) : null;
        Mapping bodyPin = headPin == null || body == null ? null : device.pin(body);
        if (headPin != null && (body == null || bodyPin != null)) {
            stage(head.memory(), headOffset, length, body != null && body.isBorrowed());
            queuePair.stageBytes(head, headPin, headOffset, headLength);
            if (body != null && bodyPin != null) {
                queuePair.stageBytes(body, bodyPin, bodyOffset, bodyLength);
            }
        } else if (body == null && length <= QueuePair.SLOT_BYTES) {
            sendInSlot(head.memory(), headOffset, length);
        } else {
            splitter.begin(head, headOffset, headLength, body, bodyOffset, bodyLength);
        }
    }

    @Override
    public void sendCopy(MemorySegment frame, int length) {
        if (length <= QueuePair.SLOT_BYTES) {
            sendInSlot(frame, 0, length);
            return;
        }
        try {
            Chunk copy = pool.take(length);
            MemorySegment.copy(frame, 0, copy.memory(), 0, length);
            send(copy, 0, length, null, 0, 0);
            copy.release();
        } catch (FabricException e) {
            fail(e.getMessage());
        }
    }

    @Override
    public void flush() {
        if (!alive()) {
            return;
        }
        splitter.sendParts();
        if (owesMany() && credits.count() > 0 && queuePair.canSend()) {
            Chunk memory = slots();
            int at = queuePair.nextSlot() * QueuePair.SLOT_BYTES;
            Frames.writeHeader(memory.memory(), at, Frames.CREDIT, 0, 0, Frames.HEADER);
            stageOwn(memory, at, Frames.HEADER, false);
        }
        queuePair.postOrFail();
    }

    /** A posted receive cannot be withdrawn: a large one is swapped for a small one when a frame has used it. */
    @Override
    public boolean shrink() {
        wantLarge &= loop().nowNs() - lastLargeNs < idleNs;
        return !wantLarge && largePosted > 0 && !shrinkStalled;
    }

    @Override
    void deliver(MemorySegment memory, long at, long lead) throws Violation {
        if (Frames.length(lead) > Pool.SMALL) {
            wantLarge = true;
            lastLargeNs = loop().nowNs();
        }
        events.onFrame(memory, at, lead);
    }

    @Override
    protected void release() {
        super.release();
        splitter.clear();
    }

    @Override
    protected String detail() {
        return queuePair.local().toString();
    }

    private void grantFirstCredits(Endpoint peer) {
        peerDepth = peer.receiveDepth();
        credits.addAll(1 << peerDepth);
    }

    Chunk slots() {
        return Objects.requireNonNull(slots);
    }

    int nextCreditBytes() {
        return credits.nextBytes();
    }

    boolean canSend() {
        return credits.count() > 1 && queuePair.canSend() && alive();
    }

    private boolean owesMany() {
        return owed.count() >= depth >> 1;
    }

    /** Credits or send slots have come back, or a receive is owed. Most often nothing has to be done about it yet. */
    private void resume() {
        if (refused || splitter.isActive() || owesMany()) {
            refused = false;
            events.onFlushNeeded();
        }
    }

    void stage(MemorySegment frame, int at, int length, boolean signalled) {
        credits.spend();
        Frames.writeCredits(frame, at, owed.takeAll());
        queuePair.stageSend(length, signalled);
    }

    void stageOwn(Chunk buffer, int at, int length, boolean signalled) {
        stage(buffer.memory(), at, length, signalled);
        queuePair.stageBytes(buffer, Objects.requireNonNull(device.pin(buffer)), at, length);
    }

    private void sendInSlot(MemorySegment frame, int from, int length) {
        Chunk memory = slots();
        int at = queuePair.nextSlot() * QueuePair.SLOT_BYTES;
        MemorySegment.copy(frame, from, memory.memory(), at, length);
        // On an idle path the heartbeat's completion is what returns the buffers of the unsignalled sends before it.
        int type = Frames.type(Frames.lead(frame, from));
        stageOwn(memory, at, length, type == Frames.PING || type == Frames.PONG);
    }

    private void receive(Chunk buffer, int length) {
        if (!alive()) {
            return;
        }
        try {
            handle(buffer.memory(), length);
        } catch (Violation e) {
            events.onViolation(e);
            return;
        } catch (FabricException e) {
            fail(e.getMessage());
        } catch (Throwable e) {
            crashed(e);
            return;
        }
        if (alive()) {
            repost(buffer);
            resume();
        }
    }

    private void handle(MemorySegment frame, int length) throws Violation, FabricException {
        long lead = Frames.lead(frame, 0);
        if (length < Frames.HEADER || Frames.length(lead, Frames.MAX_LENGTH) != length) {
            throw new Violation("a SEND of " + length + " bytes does not hold exactly one frame");
        }
        if (owed.count() == depth) {
            throw new Violation("it sent without a credit");
        }
        int grant = Frames.credits(frame, 0);
        if (credits.count() + Credits.countOf(grant) > peerDepth) {
            throw new Violation("it granted a false credit: " + Credits.countOf(grant) + " on top of " + credits.count()
                    + ", with only " + peerDepth + " receives");
        }
        credits.addAll(grant);
        switch (Frames.type(lead)) {
            case Frames.CREDIT -> {}
            case Frames.PART -> reader.feed(frame, Frames.HEADER, length - Frames.HEADER);
            default -> deliver(frame, 0, lead);
        }
    }

    private void repost(Chunk used) {
        boolean large = used.capacity() == Pool.LARGE;
        Chunk swapped = large == wantLarge ? null : device.spareBuffer(wantLarge ? Pool.LARGE : Pool.SMALL);
        shrinkStalled = large && !wantLarge && swapped == null;
        if (swapped == null) {
            queuePair.stageReceive(used, 0, used.capacity());
            owed.add(large);
        } else {
            queuePair.stageReceive(swapped, 0, swapped.capacity());
            swapped.release();
            owed.add(wantLarge);
            largePosted += wantLarge ? 1 : -1;
        }
    }
}
