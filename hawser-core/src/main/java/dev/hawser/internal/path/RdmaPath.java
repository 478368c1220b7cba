package dev.hawser.internal.path;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Transport;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Mapping;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.rdma.Device;
import dev.hawser.internal.rdma.LocalPort;
import dev.hawser.internal.rdma.MessageQueuePair;
import dev.hawser.internal.rdma.Setup;
import dev.hawser.internal.wire.Control;
import dev.hawser.internal.wire.Endpoint;
import dev.hawser.internal.wire.Frames;
import dev.hawser.internal.wire.Records;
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
 * <p>Each send work request has a slot of pinned memory, to which the frame's envelope is written. A short range of a
 * log is copied there too, and goes inline. The device reads a longer range from the log itself.
 *
 * <p>A receive is free again as soon as its frame has been handled, without the application's help. Free
 * receives are posted in batches, just before the frame that carries their credits. Their buffers start small,
 * and are swapped for large ones while large frames arrive. The last credit is spent only on returning credits,
 * so the two ends cannot deadlock.
 */
public final class RdmaPath extends PolledPath implements MessageQueuePair.Events {
    /**
     * How long to wait for the CLOSE or PATH_DOWN that explains a peer's teardown, before the path counts as failed.
     * That frame comes over TCP, and the teardown can show earlier: on the queue pair with iWARP, and as an RDMA-CM
     * event on any network.
     */
    private static final long EXPLANATION_NS = 1_000_000_000;

    /** How many bytes of a log fit in a slot after the longest envelope. */
    private static final int SLOT_DATA = Chunk.SHORT_COPY;

    /**
     * A first word equals {@link Frames#DATA} under this mask if its frame is DATA for stream 0, without the CUT flag
     * and without credits.
     */
    private static final long SHORTCUT_MASK =
            ~Frames.lead(0, Frames.ACK_NOW | Frames.ACKS_MESSAGES | Frames.ACKS_REPLIES, 1, 0);

    private final Device device;
    private final DataSink sink;
    private final MessageQueuePair queuePair;
    private final int depth;
    private final long idleNs;
    private final Signal creditsDue = signal(this::flush);

    /** The peer's receives that this end may use. */
    private long credits = Credits.NONE;

    private int peerDepth;

    /** This end's receives that have been used, and not yet posted again. */
    private int owed;

    private @Nullable Chunk slots;

    /** A buffer to copy sends to, reserved for the path's life, so that it can send when no more can be pinned. */
    private @Nullable Chunk bounce;

    // Set by room() for the sendData() that follows: the bytes' registration, or else a buffer to copy them to.
    private @Nullable Mapping mapping;
    private @Nullable Chunk copy;

    private boolean wantLarge;
    private boolean sawLarge;
    private long lastLargeNs;
    private int largePosted;
    private boolean shrinkStalled;

    /** Whether a frame has had to wait since the connection was last told to flush. */
    private boolean refused;

    private boolean shortcut;

    /** How many used receives make a CREDIT frame worth sending. Lower while large frames arrive. */
    private int owedLimit;

    public RdmaPath(LocalPort local, Options options, int psn, Events events, DataSink sink) {
        super(local.device().loop(), "rdma-path", Transport.Kind.RDMA, events);
        this.sink = sink;
        this.device = local.device();
        this.depth = options.get(Option.RECEIVE_DEPTH);
        this.owedLimit = depth - (depth >> 2);
        this.idleNs = options.get(Option.IDLE_TRIM).toNanos();
        this.queuePair = new MessageQueuePair(local, options, psn, this);
    }

    /** Creates the queue pair and posts its receives. */
    public Endpoint open() throws FabricException {
        adopt(queuePair).open();
        slots = queuePair.reserveSlots();
        bounce = queuePair.reserveBuffer();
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
        takeFirstCredits(offer.endpoint());
        setup.answer(queuePair, offer, token, ready);
    }

    /** See {@link Setup#connect}. */
    public void connect(Setup setup, Control.Answer answer, Runnable connected) throws FabricException {
        // The path may have died without telling the connection yet. It then has no queue pair to connect.
        if (alive()) {
            takeFirstCredits(answer.endpoint());
            setup.connect(queuePair, answer, connected);
        }
    }

    /** Says why the path has not come up within {@code time}. */
    public String explainSilence(String time) {
        String awaited = queuePair.awaited();
        return failure()
                .orElse("no probe crossed " + detail() + " within " + time
                        + (awaited.isEmpty() ? "" : ", as RDMA-CM still waited for " + awaited) + "; "
                        + local().advice());
    }

    @Override
    public void setReceiveShortcut(boolean open) {
        shortcut = open;
    }

    @Override
    public boolean takesShort(int length) {
        return length <= SLOT_DATA && Credits.hasTwo(credits) && queuePair.canSend() && !hasFailed();
    }

    @Override
    public void postShort(long lead, long position, long ack, Chunk chunk, int offset, int length) {
        Chunk to = slots();
        int at = queuePair.nextSlotOffset();
        int envelope = Frames.DATA_HEADER;
        to.setWord(at, spendCredit(lead));
        to.setWord(at + Long.BYTES, position);
        if (Frames.hasAck(lead)) {
            to.setWord(at + envelope, ack);
            envelope += Long.BYTES;
        }
        chunk.copyShort(offset, to, at + envelope, length);
        queuePair.postSlot(envelope + length);
    }

    @Override
    public int room(Chunk chunk, int wanted) {
        if (!canSend()) {
            return 0;
        } else if (wanted <= SLOT_DATA) {
            return wanted;
        }
        int length = Math.min(wanted, Credits.nextBytes(credits) - Frames.ENVELOPE_ROOM);
        mapping = device.pin(chunk);
        copy = mapping != null ? null : takeCopyBuffer(length);
        return mapping != null ? length : copy == null ? 0 : Math.min(length, copy.capacity() - Frames.ENVELOPE_ROOM);
    }

    @Override
    public void sendData(long lead, long position, long ack, long header, Chunk chunk, int offset, int length) {
        int at = queuePair.nextSlotOffset();
        int envelope = writeEnvelope(slots().memory(), at, lead, position, ack, header);
        int bytes = header == 0 ? length : length - Records.HEADER;
        if (length <= SLOT_DATA) {
            copyOut(chunk, offset, slots().memory(), at + envelope, bytes);
            sendSlot(at, lead, envelope + bytes, false);
        } else if (mapping != null) {
            // Only a completion frees the buffer, so request one if an application or the budget may be waiting.
            boolean signalled = chunk.isInRegion() || chunk.capacity() > Pool.LARGE;
            slots().setWord(at, spendCredit(lead));
            queuePair.stageSlot(envelope, chunk, mapping, offset, bytes, signalled);
        } else {
            Chunk buffer = Objects.requireNonNull(copy);
            copy = null;
            try {
                MemorySegment.copy(slots().memory(), at, buffer.memory(), 0, envelope);
                copyOut(chunk, offset, buffer.memory(), envelope, bytes);
                sendBuffer(buffer, lead, envelope + bytes);
            } finally {
                buffer.release();
            }
        }
    }

    @Override
    public boolean sendWords(long lead, long first, long second, long third, long fourth) {
        if (!canSend()) {
            return false;
        }
        int at = queuePair.nextSlotOffset();
        writeWords(slots().memory(), at, first, second, third, fourth);
        // Heartbeats are signalled: on an idle path, their completions free the buffers of earlier unsignalled sends.
        int type = Frames.type(lead);
        sendSlot(at, lead, Frames.length(lead), type == Frames.PING || type == Frames.PONG);
        return true;
    }

    @Override
    public boolean sendControl(MemorySegment frame) {
        if (!canSend()) {
            return false;
        }
        int length = (int) frame.byteSize();
        if (length <= MessageQueuePair.SLOT_BYTES) {
            int at = queuePair.nextSlotOffset();
            MemorySegment.copy(frame, 0, slots().memory(), at, length);
            sendSlot(at, Frames.word(frame, 0, 0), length, false);
            return true;
        }
        Chunk buffer = takeCopyBuffer(length);
        if (buffer != null) {
            try {
                MemorySegment.copy(frame, 0, buffer.memory(), 0, length);
                sendBuffer(buffer, Frames.word(frame, 0, 0), length);
            } finally {
                buffer.release();
            }
        }
        return buffer != null;
    }

    /** Posts the staged frames, with a CREDIT frame added if enough credits are owed. */
    @Override
    public void flush() {
        if (owed >= owedLimit && credits != Credits.NONE && queuePair.canSend() && alive()) {
            sendSlot(queuePair.nextSlotOffset(), Frames.CREDIT, Frames.HEADER, false);
        }
        queuePair.postOrFail();
    }

    /**
     * A posted receive cannot be withdrawn, so a large buffer is swapped for a small one only after a frame has
     * used it.
     */
    @Override
    public boolean shrink() {
        lastLargeNs = sawLarge ? loop().nowNs() : lastLargeNs;
        sawLarge = false;
        setWantLarge(wantLarge && loop().nowNs() - lastLargeNs < idleNs);
        return !wantLarge && largePosted > 0 && !shrinkStalled;
    }

    @Override
    public void onReceive(Chunk buffer, int length) {
        try {
            long lead = buffer.word(0);

            if ((lead & SHORTCUT_MASK) == Frames.DATA
                    && shortcut
                    && length <= Pool.SMALL
                    && owed < depth
                    && !hasFailed()) {
                sink.onData(buffer, lead, length);
            } else if (!hasFailed()) {
                onFrame(buffer, lead, length);
            }
            if (++owed >= owedLimit) {
                creditsDue.raiseOnLoop();
            }
        } catch (Violation e) {
            events.onViolation(e);
        } catch (Throwable e) {
            crash(e);
        }
    }

    private void onFrame(Chunk buffer, long lead, int length) throws Violation {
        if (length < Frames.HEADER || owed == depth) {
            throw new Violation(
                    owed == depth ? "it sent without a credit" : "a SEND of " + length + " bytes holds no frame");
        }
        int newCredits = Frames.credits(lead);
        if (newCredits != 0) {
            addCredits(newCredits);
        }
        boolean data = Frames.type(lead) == Frames.DATA;
        if (length > Pool.SMALL || (data && (Frames.flags(lead) & Frames.CUT) != 0)) {
            setWantLarge(true);
            sawLarge = true;
        }
        if (data && shortcut && Frames.streamOf(Frames.log(lead)) == 0) {
            sink.onData(buffer, lead, length);
        } else if (Frames.type(lead) != Frames.CREDIT) {
            events.onFrame(buffer.memory(), 0, Frames.withUpperHalf(lead, length));
        }
    }

    private void setWantLarge(boolean large) {
        wantLarge = large;
        owedLimit = large ? depth >> 1 : depth - (depth >> 2);
    }

    @Override
    public void onSendsDone() {
        if (refused || owed >= owedLimit) {
            refused = false;
            events.onFlushNeeded();
        }
    }

    @Override
    public void onFailure(String cause, boolean byPeer) {
        if (byPeer) {
            failLater(cause, EXPLANATION_NS);
        } else {
            fail(cause);
        }
    }

    @Override
    protected String detail() {
        return queuePair.local().toString();
    }

    private void takeFirstCredits(Endpoint peer) {
        peerDepth = peer.receiveDepth();
        credits = Credits.add(Credits.NONE, 1 << peerDepth);
    }

    private void addCredits(int newCredits) throws Violation {
        int more = Credits.count(Integer.toUnsignedLong(newCredits));
        if (Credits.count(credits) + more > peerDepth) {
            throw new Violation("it granted a false credit: " + more + " on top of " + Credits.count(credits)
                    + ", with only " + peerDepth + " receives");
        }
        credits = Credits.add(credits, newCredits);
        onSendsDone();
    }

    private Chunk slots() {
        return Objects.requireNonNull(slots);
    }

    private boolean canSend() {
        if (Credits.hasTwo(credits) && queuePair.canSend() && alive()) {
            return true;
        }
        refused = true;
        return false;
    }

    /** Returns a pinned buffer with a reference for the caller, or null if there is none until a send completes. */
    private @Nullable Chunk takeCopyBuffer(int length) {
        Chunk buffer = device.spareBuffer(length + Frames.ENVELOPE_ROOM > Pool.SMALL ? Pool.LARGE : Pool.SMALL);
        if (buffer == null && !Objects.requireNonNull(bounce).isShared()) {
            buffer = bounce;
            buffer.retain();
        }
        refused |= buffer == null;
        return buffer;
    }

    private void sendSlot(int at, long lead, int length, boolean signalled) {
        slots().setWord(at, spendCredit(lead));
        queuePair.stageSlot(length, signalled);
    }

    private void sendBuffer(Chunk buffer, long lead, int length) {
        Frames.setWord(buffer.memory(), 0, 0, spendCredit(lead));
        queuePair.stageBuffer(buffer, 0, length);
    }

    /** Spends a credit, and returns the frame's first word with any credits that it returns to the peer. */
    private long spendCredit(long lead) {
        assert credits != Credits.NONE : "a SEND would find no receive";
        credits = Credits.spend(credits);
        return Frames.withUpperHalf(
                lead, owed > 0 && (owed > depth >> 2 || wantLarge != largePosted > 0) ? repost() : 0);
    }

    /** Stages every free receive, and returns the credits for them. */
    private int repost() {
        try {
            return stageFreeReceives();
        } catch (Throwable e) {
            // Some receives may be staged whose credits the peer will never get, so no later frame may use this path.
            fail("its receives could not be posted again");
            throw e;
        }
    }

    private int stageFreeReceives() {
        assert owed <= depth && largePosted <= depth;
        int count = owed;
        int newCredits = 1 << count;
        if (largePosted == (wantLarge ? depth : 0)) {
            queuePair.stageReceivesAgain(count);
            owed = 0;
            return wantLarge ? newCredits | (newCredits - 1) : newCredits;
        }
        for (int i = 0; i < count; i++) {
            boolean large = queuePair.nextReceiveBytes() == Pool.LARGE;
            if (large != wantLarge && swapNextReceive()) {
                large = wantLarge;
            } else {
                queuePair.stageReceivesAgain(1);
            }
            newCredits |= large ? 1 << i : 0;
        }
        owed = 0;
        return newCredits;
    }

    private boolean swapNextReceive() {
        Chunk other = device.spareBuffer(wantLarge ? Pool.LARGE : Pool.SMALL);
        shrinkStalled = !wantLarge && other == null;
        if (other != null) {
            queuePair.stageReceive(other, 0, other.capacity());
            other.release();
            largePosted += wantLarge ? 1 : -1;
        }
        return other != null;
    }
}
