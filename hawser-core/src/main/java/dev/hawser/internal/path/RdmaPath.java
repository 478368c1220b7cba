package dev.hawser.internal.path;

import dev.hawser.Option;
import dev.hawser.Options;
import dev.hawser.Transport;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.loop.Signal;
import dev.hawser.internal.loop.Timer;
import dev.hawser.internal.memory.Chunk;
import dev.hawser.internal.memory.Mapping;
import dev.hawser.internal.memory.PinBudget;
import dev.hawser.internal.memory.Pinned;
import dev.hawser.internal.memory.Pool;
import dev.hawser.internal.rdma.Device;
import dev.hawser.internal.rdma.LocalPort;
import dev.hawser.internal.rdma.MessageQueuePair;
import dev.hawser.internal.rdma.Setup;
import dev.hawser.internal.seal.Seal;
import dev.hawser.internal.text.Units;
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
 * <p>A receive is free again as soon as its frame has been handled, without the application's help. {@link Receives} posts free ones in batches, just before the frame that carries their credits. The last credit is spent only on returning credits, so the two ends cannot deadlock.
 *
 * <p>A CHUNK frame gives a credit for one range of a large message, whose receive lies in that message's buffer. Receives are used in order, so the sender spends the credits before it, on empty frames if it has no others, and then sends the bare range. Another credit always follows.
 *
 * <p>With a {@link Seal}, a frame is written to its draft, and sealed into the slot or a pinned buffer. Nothing is then sent from a log, or placed.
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
    private final PolledPath.Events connection;
    private final Receives receives;
    private final ChunkRequests requests = new ChunkRequests();
    private final Backlog backlog = new Backlog();
    private final @Nullable Seal seal;

    /** The longest frame that fits a slot, and the most bytes of a log in it. */
    private final int slotFrame;

    private final int slotData;
    private final boolean canPlace;
    private final long stallNs;
    private final Signal creditsDue = signal(this::flush);
    private final Timer stallDeadline = timer(this::onStall);
    private @Nullable Fragments fragments;

    /** The peer's receives that this end may use. */
    private long credits = Credits.NONE;

    private int peerDepth;
    private @Nullable Chunk slots;

    /** A buffer to copy sends to when no more can be pinned. It is there for the probe, and then only while the path is busy. */
    private @Nullable Chunk bounce;

    // Set by room() for the sendData() that follows: the bytes' registration, or else a buffer to copy them to.
    private @Nullable Mapping mapping;
    private @Nullable Chunk copy;

    /** How much of the present control frame has gone in fragments. */
    private int controlSent;

    private boolean probed;

    /** Whether this end has sent MAKE_ROOM since it last placed a receive. */
    private boolean roomAsked;

    /** How many credits to spend for the peer's MAKE_ROOM. */
    private int toSpend;

    /** Whether a frame has had to wait since the connection was last told to flush. */
    private boolean refused;

    private boolean shortcut;

    /** {@code stallNs} is how long the peer may take to use receives whose memory an application wants back. */
    public RdmaPath(
            LocalPort local,
            Options options,
            int psn,
            long stallNs,
            @Nullable Seal seal,
            PolledPath.Events events,
            DataSink sink) {
        super(local.device().loop(), "rdma-path", Transport.Kind.RDMA, events);
        int depth = options.get(Option.RECEIVE_DEPTH);
        this.connection = events;
        this.sink = sink;
        this.device = local.device();
        this.canPlace = depth >= Receives.LEAST_DEPTH_FOR_PLACING;
        this.stallNs = stallNs;
        this.seal = seal;
        this.slotFrame = MessageQueuePair.SLOT_BYTES - (seal == null ? 0 : Seal.TAG);
        this.slotData = SLOT_DATA - (seal == null ? 0 : Seal.TAG);
        this.queuePair = new MessageQueuePair(local, options, psn, this);
        this.receives =
                new Receives(queuePair, depth, options.get(Option.IDLE_TRIM).toNanos());
    }

    /** Creates the queue pair and posts its receives. */
    public Endpoint open() throws FabricException {
        adopt(queuePair).open();
        slots = queuePair.reserveHome();
        bounce = device.takeBuffer(Pool.SMALL, PinBudget.Need.ESSENTIAL);
        receives.open(slots);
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
        shortcut = open && seal == null;
    }

    @Override
    public boolean takesShort(int length) {
        return length <= SLOT_DATA
                && seal == null
                && Credits.hasTwo(credits)
                && Credits.next(credits) != Credits.PLACED
                && queuePair.canSend()
                && !hasFailed();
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
        } else if (wanted <= slotData) {
            return wanted;
        }
        int length = Math.min(wanted, Credits.bytes(Credits.next(credits)) - Frames.ENVELOPE_ROOM);
        mapping = seal == null ? device.pin(chunk) : null;
        copy = mapping != null ? null : takeCopyBuffer(length);
        if (mapping != null || copy != null) {
            return copy == null ? length : Math.min(length, copy.capacity() - Frames.ENVELOPE_ROOM);
        }
        // With no buffer even to wait for, the slots are all that is left.
        refused = true;
        return bounce == null ? slotData : 0;
    }

    @Override
    public void sendData(long lead, long position, long ack, long header, Chunk chunk, int offset, int length) {
        int bytes = header == 0 ? length : length - Records.HEADER;
        Chunk buffer = copy;
        copy = null;
        if (buffer == null && length > slotData) {
            int at = queuePair.nextSlotOffset();
            int envelope = writeEnvelope(slots().memory(), at, lead, position, ack, header);
            // Only a completion frees the buffer, so request one if an application or the budget may be waiting.
            boolean signalled = chunk.isInRegion() || chunk.capacity() > Pool.LARGE;
            slots().setWord(at, spendCredit(lead));
            queuePair.stageSlot(envelope, chunk, Objects.requireNonNull(mapping), offset, bytes, signalled);
            return;
        }
        try {
            MemorySegment to = draftFor(buffer != null ? buffer : slots());
            int at = buffer != null ? 0 : slotDraftOffset();
            int envelope = writeEnvelope(to, at, lead, position, ack, header);
            copyOut(chunk, offset, to, at + envelope, bytes);
            if (buffer != null) {
                sendBuffer(buffer, lead, envelope + bytes);
            } else {
                sendSlot(lead, envelope + bytes, false);
            }
        } finally {
            if (buffer != null) {
                buffer.release();
            }
        }
    }

    @Override
    public boolean sendWords(long lead, long first, long second, long third, long fourth) {
        if (!canSend()) {
            return false;
        }
        writeWords(draftFor(slots()), slotDraftOffset(), first, second, third, fourth);
        // Heartbeats are signalled: on an idle path, their completions free the buffers of earlier unsignalled sends.
        int type = Frames.type(lead);
        sendSlot(lead, Frames.length(lead), type == Frames.PING || type == Frames.PONG);
        return true;
    }

    @Override
    public boolean sendControl(MemorySegment frame) {
        int length = (int) frame.byteSize();
        while (canSend()) {
            if (length <= slotFrame) {
                MemorySegment.copy(frame, 0, draftFor(slots()), slotDraftOffset(), length);
                sendSlot(Frames.word(frame, 0, 0), length, false);
                return true;
            } else if (!probed && bounce != null && Credits.next(credits) == Credits.SMALL) {
                probed = true;
                MemorySegment.copy(frame, 0, draftFor(bounce), 0, length);
                sendBuffer(bounce, Frames.word(frame, 0, 0), length);
                dropBounce();
                return true;
            }
            int count = Math.min(length - controlSent, slotFrame - Frames.HEADER);
            MemorySegment.copy(frame, controlSent, draftFor(slots()), slotDraftOffset() + Frames.HEADER, count);
            controlSent = (controlSent + count) % length;
            sendSlot(
                    Frames.lead(Frames.FRAGMENT, controlSent == 0 ? Frames.LAST : 0, 0, 0),
                    Frames.HEADER + count,
                    false);
            if (controlSent == 0) {
                return true;
            }
        }
        return false;
    }

    /** Sends the ranges that the peer has asked for, adds a CREDIT frame if one is due, and posts all that is staged. */
    @Override
    public void flush() {
        while ((!requests.isEmpty() || toSpend > 0) && fillRequests()) {
            if (!Credits.hasTwo(credits)) {
                toSpend = 0;
            } else if (!requests.isEmpty() || toSpend > 0) {
                toSpend = Math.max(0, toSpend - 1);
                sendSlot(Frames.CREDIT, Frames.HEADER, false);
            }
        }
        if (receives.isDue() && credits != Credits.NONE && fillRequests()) {
            sendSlot(Frames.CREDIT, Frames.HEADER, false);
        }
        queuePair.postOrFail();
    }

    @Override
    public boolean shrink() {
        boolean more = receives.shrink(loop().nowNs());
        if (probed && receives.isTiny()) {
            dropBounce();
        }
        return more;
    }

    // ---- Large messages

    /** See {@link Device#prepare}. */
    public Pinned prepare(Chunk chunk, boolean forWriting, Signal decided) {
        if (seal != null) {
            return Pinned.NO;
        }
        return !alive() || !queuePair.isOpen()
                ? Pinned.SOON
                : forWriting && !canPlace ? Pinned.NO : device.prepare(chunk, forWriting, decided);
    }

    /** Returns the bytes for which placed receives are posted. */
    public Backlog backlog() {
        return backlog;
    }

    /** Returns whether {@link #place} may be called now. If not, the connection is told to flush when it is worth asking again. */
    public boolean takesPlacement() {
        boolean hasRoom = receives.reserveRoomToPlace();
        if (!hasRoom && !roomAsked && backlog.bytes() == 0 && canSend()) {
            roomAsked = true;
            sendSlot(Frames.lead(Frames.CREDIT, Frames.MAKE_ROOM, 0, 0), Frames.HEADER, false);
        }
        refused |= !hasRoom;
        return hasRoom && canSend();
    }

    /** Posts a range of a {@linkplain #prepare prepared} buffer as a receive, and asks the peer for the log's bytes from {@code position}. {@code more} says that further ranges are waiting. */
    public void place(Placement placement, long position, Chunk buffer, int offset, int length, boolean more) {
        int at = queuePair.nextSlotOffset();
        int field;
        try {
            field = receives.place(placement, buffer, offset, length, more);
        } catch (Throwable e) {
            failReposting();
            throw e;
        }
        roomAsked = false;
        backlog.add(length, loop().nowNs());
        credits = Credits.spend(credits);
        writeWords(slots().memory(), at, position, length, 0, 0);
        slots().setWord(at, Frames.lead(Frames.CHUNK, 0, placement.log(), field));
        queuePair.stageSlot(Frames.CHUNK_LENGTH, false);
    }

    /** An application wants some placed receives' memory back. Unless the peer uses them soon, only the queue pair's end can free it. */
    public void hurryPlacements() {
        if (receives.holdsWhatIsWantedBack() && !stallDeadline.isScheduled() && alive()) {
            stallDeadline.after(stallNs);
        }
    }

    /** Called from {@link DataSink#fill}. Returns false if the bytes are not pinned. */
    public boolean sendPlaced(Chunk chunk, int offset, int length) {
        boolean pinned = device.pin(chunk) != null;
        if (pinned) {
            queuePair.stageBuffer(chunk, offset, length);
        }
        return pinned;
    }

    @Override
    public void onPlaced(int length) {
        try {
            int asked = receives.oldestPlacedLength();
            Placement placement = receives.takeOldestPlaced();
            backlog.remove(asked, loop().nowNs());
            if (stallDeadline.isScheduled()) {
                stallDeadline.cancel();
                hurryPlacements();
            }
            if (!hasFailed() && connection.admitsData(Frames.lead(Frames.DATA, 0, placement.log(), 0))) {
                placement.onLanded(asked, length == asked);
            }
            var _ = receives.onUsed();
            events.onFlushNeeded();
        } catch (Violation e) {
            events.onViolation(e);
        } catch (Throwable e) {
            crash(e);
        }
    }

    /**
     * Sends the ranges that the next credits are for. Returns true if a frame can follow. A range that is not to be had gets a single byte instead.
     */
    private boolean fillRequests() {
        while (queuePair.canSend() && alive()) {
            if (Credits.next(credits) != Credits.PLACED) {
                return true;
            }
            if (!sink.fill(this, requests.log(), requests.position(), requests.length())) {
                slots().setWord(queuePair.nextSlotOffset(), 0);
                queuePair.stageSlot(1, false);
            }
            requests.remove();
            credits = Credits.spend(credits);
        }
        refused = true;
        return false;
    }

    private void onChunk(Chunk frame, long lead, int length) throws Violation {
        if (seal != null) {
            throw new Violation("it asked for a chunk, which would not be sealed");
        }
        Frames.checkLength(Frames.withUpperHalf(lead, length), Frames.CHUNK_LENGTH);
        long bytes = frame.word(2 * Long.BYTES);
        if (bytes < 2 || bytes > Frames.MAX_CHUNK || Credits.countInField(Frames.credits(lead)) == 0) {
            throw new Violation("it asked for a chunk of " + bytes + " bytes, or gave no credit to follow it");
        }
        checkCredits(1);
        receives.onNeed(Credits.SMALL);
        requests.add(Frames.log(lead), Frames.checkPosition(frame.word(Long.BYTES)), (int) bytes);
        credits = Credits.add(credits, Credits.PLACED, 1);
        refused = true;
    }

    // ---- Receiving

    @Override
    public void onReceive(Chunk buffer, int length) {
        try {
            long lead = buffer.word(0);

            if ((lead & SHORTCUT_MASK) == Frames.DATA
                    && shortcut
                    && length <= Pool.SMALL
                    && receives.hadCredit()
                    && !hasFailed()) {
                sink.onData(buffer, lead, length);
            } else if (!hasFailed() && seal != null) {
                MemorySegment frame = seal.open(buffer.memory(), 0, length);
                onFrame(buffer, frame, Frames.word(frame, 0, 0), length - Seal.TAG);
            } else if (!hasFailed()) {
                onFrame(buffer, buffer.memory(), lead, length);
            }
            if (receives.onUsed()) {
                creditsDue.raiseOnLoop();
            }
        } catch (Violation e) {
            events.onViolation(e);
        } catch (Throwable e) {
            crash(e);
        }
    }

    /** {@code frame} is the buffer's own memory, unless the frame was sealed. */
    private void onFrame(Chunk buffer, MemorySegment frame, long lead, int length) throws Violation {
        if (length < Frames.HEADER || !receives.hadCredit()) {
            throw new Violation(
                    receives.hadCredit()
                            ? "a SEND of " + length + " bytes holds no frame"
                            : "it sent without a credit");
        }
        int type = Frames.type(lead);
        if (type == Frames.CHUNK) {
            onChunk(buffer, lead, length);
        }
        if (Frames.credits(lead) != 0) {
            checkCredits(Credits.countInField(Frames.credits(lead)));
            credits = Credits.addField(credits, Frames.credits(lead));
            onSendsDone();
        }
        if (type == Frames.DATA) {
            onData(buffer, frame, lead, length);
            return;
        }
        receives.onOtherFrame();
        if (type == Frames.FRAGMENT) {
            fragments = fragments != null ? fragments : new Fragments();
            fragments.add(frame, lead, length, events);
        } else if (type == Frames.CREDIT) {
            if ((Frames.flags(lead) & Frames.MAKE_ROOM) != 0) {
                toSpend = Credits.count(credits) - 2;
                creditsDue.raiseOnLoop();
            }
            // The peer may have sent this to make room.
            onSendsDone();
        } else if (type != Frames.CHUNK) {
            events.onFrame(frame, 0, Frames.withUpperHalf(lead, length));
        }
    }

    private void onData(Chunk buffer, MemorySegment frame, long lead, int length) throws Violation {
        int flags = Frames.flags(lead);
        if (length > Pool.SMALL || (flags & Frames.CUT_LARGE) != 0) {
            receives.onNeed(Credits.LARGE);
        } else if ((flags & Frames.CUT) != 0) {
            receives.onNeed(Credits.SMALL);
        }
        if (shortcut && Frames.streamOf(Frames.log(lead)) == 0) {
            sink.onData(buffer, lead, length);
        } else {
            events.onFrame(frame, 0, Frames.withUpperHalf(lead, length));
        }
    }

    @Override
    public void onSendsDone() {
        if (refused || receives.isDue()) {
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
        credits = Credits.first(peerDepth);
    }

    private void checkCredits(int more) throws Violation {
        if (Credits.count(credits) + more > peerDepth) {
            throw new Violation("it granted a false credit: " + more + " on top of " + Credits.count(credits)
                    + ", with only " + peerDepth + " receives");
        }
    }

    private Chunk slots() {
        return Objects.requireNonNull(slots);
    }

    private boolean canSend() {
        if (fillRequests() && Credits.hasTwo(credits)) {
            return true;
        }
        refused = true;
        return false;
    }

    /** Returns a pinned buffer with a reference for the caller, or null. */
    private @Nullable Chunk takeCopyBuffer(int length) {
        Chunk buffer = device.spareBuffer(
                length + Frames.ENVELOPE_ROOM > Pool.SMALL ? Pool.LARGE : Pool.SMALL, PinBudget.Need.THROUGHPUT);
        if (buffer == null) {
            bounce = bounce != null ? bounce : device.spareBuffer(Pool.SMALL, PinBudget.Need.ESSENTIAL);
            if (bounce != null && !bounce.isShared()) {
                buffer = bounce;
                buffer.retain();
            }
        }
        return buffer;
    }

    private void dropBounce() {
        if (bounce != null) {
            bounce.release();
            bounce = null;
        }
    }

    /** Returns where to write a frame that will be sent from {@code buffer}. */
    private MemorySegment draftFor(Chunk buffer) {
        return seal != null ? seal.draft() : buffer.memory();
    }

    private int slotDraftOffset() {
        return seal != null ? 0 : queuePair.nextSlotOffset();
    }

    private void sendSlot(long lead, int length, boolean signalled) {
        queuePair.stageSlot(finish(slots(), queuePair.nextSlotOffset(), lead, length), signalled);
    }

    private void sendBuffer(Chunk buffer, long lead, int length) {
        queuePair.stageBuffer(buffer, 0, finish(buffer, 0, lead, length));
    }

    /** Gives a drafted frame its first word, seals it if need be, and returns its length in the buffer. */
    private int finish(Chunk buffer, int at, long lead, int length) {
        if (seal == null) {
            buffer.setWord(at, spendCredit(lead));
            return length;
        }
        Frames.setWord(seal.draft(), 0, 0, spendCredit(lead));
        try {
            return seal.seal(length, buffer.memory(), at);
        } catch (Throwable e) {
            fail("a frame could not be sealed");
            throw e;
        }
    }

    /** Spends a credit, and returns the frame's first word with any credits that it returns to the peer. */
    private long spendCredit(long lead) {
        assert credits != Credits.NONE && Credits.next(credits) != Credits.PLACED : "the frame would find no receive";
        credits = Credits.spend(credits);
        try {
            return Frames.withUpperHalf(lead, receives.repostIfWorthwhile());
        } catch (Throwable e) {
            failReposting();
            throw e;
        }
    }

    /** Some receives may be staged whose credits the peer will never get, so no later frame may use this path. */
    private void failReposting() {
        fail("its receives could not be posted again");
    }

    private void onStall() {
        fail("the peer did not fill the receives of a message that was given up within " + Units.time(stallNs));
    }

    @Override
    protected void release() {
        dropBounce();
    }
}
