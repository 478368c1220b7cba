package dev.hawser.internal.fabric.linux;

import dev.hawser.internal.fabric.Errno;
import dev.hawser.internal.fabric.FabricException;
import dev.hawser.internal.fabric.MemoryRegion;
import dev.hawser.internal.fabric.MemoryWindow;
import dev.hawser.internal.fabric.QueuePairHandle;
import dev.hawser.internal.fabric.QueuePairShape;
import dev.hawser.internal.fabric.Transition;
import dev.hawser.internal.fabric.linux.Abi.IbvQpInitAttr;
import dev.hawser.internal.fabric.linux.Abi.IbvRecvWr;
import dev.hawser.internal.fabric.linux.Abi.IbvSendWr;
import dev.hawser.internal.fabric.linux.Abi.IbvSge;
import java.lang.foreign.MemorySegment;

/**
 * An {@code ibv_qp}. Its scratch holds the creation attributes, the {@code bad_wr} pointer, and then the staged sends
 * and the ring of receives, each followed by its scatter entries. Each request's {@code next} points at the following
 * slot, and a post ends the chain by clearing the last request's {@code next}.
 */
final class IbvQueuePair extends IbvObject implements QueuePairHandle {
    private static final int BAD_REQUEST = IbvQpInitAttr.SIZE;
    private static final int SENDS = BAD_REQUEST + Long.BYTES;
    private static final int RECEIVE_STRIDE = IbvRecvWr.SIZE + IbvSge.SIZE;

    private final int number;
    private final int inlineLimit;
    private final int maxEntries;
    private final long sendStride;
    private final long sends;
    private final long receives;
    private final long receivesEnd;
    /**
     * siw takes a READ's length from the first scatter entry of its slot in the send ring, even if an older request
     * left that entry there. So an empty READ needs an entry of length 0.
     */
    private final boolean readsNeedAnEntry;

    // These two are set to 0 on close, so that one comparison refuses both a full and a closed queue.
    private long sendsEnd;
    private int receiveDepth;

    private long nextSend;
    private long firstReceive;
    private int stagedReceives;
    /** The scatter entries of the send staged last; {@link #maxEntries} while there is none. */
    private int entries;

    private boolean inReset = true;
    private boolean failed;

    IbvQueuePair(IbvDomain domain, IbvCompletionQueue completions, QueuePairShape shape) throws FabricException {
        super(
                domain.context,
                domain.context.lib.destroyQp,
                SENDS + shape.sendDepth() * sendStride(shape) + (long) shape.receiveDepth() * RECEIVE_STRIDE);
        maxEntries = shape.sendEntries();
        entries = maxEntries;
        readsNeedAnEntry = context.info().iwarp() && context.info().software();
        sendStride = sendStride(shape);
        sends = scratch.address + SENDS;
        nextSend = sends;
        sendsEnd = sends + shape.sendDepth() * sendStride;
        receives = sendsEnd;
        firstReceive = receives;
        receiveDepth = shape.receiveDepth();
        receivesEnd = receives + (long) receiveDepth * RECEIVE_STRIDE;
        number = Abi.IbvQp.QP_NUM.get(create(() -> createNative(domain, completions, shape)));
        inlineLimit = IbvQpInitAttr.MAX_INLINE_DATA.get(scratch.address);
    }

    private static long sendStride(QueuePairShape shape) {
        return IbvSendWr.SIZE + (long) Math.max(1, shape.sendEntries()) * IbvSge.SIZE;
    }

    private long createNative(IbvDomain domain, IbvCompletionQueue completions, QueuePairShape shape)
            throws FabricException {
        NativeFunction create = context.lib.createQp;
        long attributes = scratch.address;
        long queue = completions.pointer(create.name());
        IbvQpInitAttr.SEND_CQ.set(attributes, queue);
        IbvQpInitAttr.RECV_CQ.set(attributes, queue);
        IbvQpInitAttr.MAX_SEND_WR.set(attributes, shape.sendDepth());
        IbvQpInitAttr.MAX_RECV_WR.set(attributes, shape.receiveDepth());
        IbvQpInitAttr.MAX_SEND_SGE.set(attributes, shape.sendEntries());
        IbvQpInitAttr.MAX_RECV_SGE.set(attributes, 1);
        IbvQpInitAttr.MAX_INLINE_DATA.set(attributes, shape.inlineBytes());
        IbvQpInitAttr.QP_TYPE.set(attributes, Abi.IBV_QPT_RC);
        return scratch.nonNull(create, scratch.call(create, domain.pointer(create.name()), attributes, 0, 0));
    }

    @Override
    public int number() {
        return number;
    }

    @Override
    public int inlineLimit() {
        return inlineLimit;
    }

    @Override
    public void modify(Transition transition) throws FabricException {
        NativeFunction modify = context.lib.modifyQp;
        long queuePair = pointer(modify.name());
        boolean failing = transition instanceof Transition.Fail;
        // Linux has no step from RESET to ERROR. Nothing can be posted in RESET, so it is enough to leave the queue
        // pair in RESET and refuse further transitions.
        if (failing && inReset) {
            failed = true;
            return;
        }
        if (failed && !failing) {
            throw new FabricException(modify.name(), Errno.EINVAL, "the queue pair has failed");
        }
        try (Scratch attributes = new Scratch(Abi.IbvQpAttr.SIZE)) {
            int mask = Transitions.write(transition, attributes.address);
            modify.checkReturned(modify.call(queuePair, attributes.address, mask));
        }
        inReset = false;
        failed = failing;
    }

    /** Applies attributes that RDMA-CM has filled in. */
    void modify(long attributes, int mask) throws FabricException {
        NativeFunction modify = context.lib.modifyQp;
        modify.checkReturned(modify.call(pointer(modify.name()), attributes, mask));
    }

    @Override
    public void stageReceive(long workId, long address, int length, int localKey) {
        checkRoomForReceives(1);
        long request = receiveAt(stagedReceives);
        writeEntry(request + IbvRecvWr.SIZE, address, length, localKey);
        IbvRecvWr.WR_ID.set(request, workId);
        IbvRecvWr.NEXT.set(request, receiveAt(++stagedReceives));
        IbvRecvWr.SG_LIST.set(request, request + IbvRecvWr.SIZE);
        IbvRecvWr.NUM_SGE.set(request, 1);
    }

    @Override
    public void stageReceivesAgain(int count) {
        checkRoomForReceives(count);
        stagedReceives += count;
    }

    @Override
    public void postReceives() throws FabricException {
        long queuePair = pointer("ibv_post_recv");
        if (stagedReceives > 0) {
            long chain = firstReceive;
            long last = receiveAt(stagedReceives - 1);
            firstReceive = receiveAt(stagedReceives);
            stagedReceives = 0;
            IbvRecvWr.NEXT.set(last, 0);
            try {
                post("ibv_post_recv", context.postReceive, queuePair, chain);
            } finally {
                IbvRecvWr.NEXT.set(last, firstReceive);
            }
        }
    }

    private void checkRoomForReceives(int count) {
        if (stagedReceives + count > receiveDepth) {
            throw refused("more receives staged than the queue's depth");
        }
    }

    /** Returns the request that lies {@code places} slots after the first staged one. */
    private long receiveAt(int places) {
        long request = firstReceive + (long) places * RECEIVE_STRIDE;
        return request < receivesEnd ? request : request - (receivesEnd - receives);
    }

    @Override
    public void stageSend(long workId, int flags) {
        stage(workId, Abi.IBV_WR_SEND, flags);
    }

    @Override
    public void stageRead(long workId, int flags, long remoteAddress, int remoteKey) {
        long request = stageRemote(workId, Abi.IBV_WR_RDMA_READ, flags, remoteAddress, remoteKey);
        // erdma reads the first entry even of a READ that has none, so an older request's entry must not be left there.
        long entry = request + IbvSendWr.SIZE;
        IbvSge.ADDR.set(entry, 0);
        IbvSge.LENGTH.set(entry, 0);
        IbvSge.LKEY.set(entry, 0);
        if (readsNeedAnEntry) {
            IbvSendWr.NUM_SGE.set(request, 1); // stageEntry overwrites this empty entry.
        }
    }

    @Override
    public void stageWrite(long workId, int flags, long remoteAddress, int remoteKey) {
        stageRemote(workId, Abi.IBV_WR_RDMA_WRITE, flags, remoteAddress, remoteKey);
    }

    @Override
    public void stageBind(
            long workId, MemoryWindow window, MemoryRegion region, long address, long length, int access) {
        long windowPointer = ((IbvWindow) window).pointerFor(this);
        long regionPointer = ((IbvRegion) region).pointerFor(this);
        long request = stage(workId, Abi.IBV_WR_BIND_MW, SIGNALLED);
        entries = maxEntries;
        IbvSendWr.INVALIDATE_RKEY.set(request, 0); // rxe refuses a bind in which an older request left a key.
        IbvSendWr.BIND_MW.set(request, windowPointer);
        IbvSendWr.BIND_RKEY.set(request, window.remoteKey());
        IbvSendWr.BIND_MR.set(request, regionPointer);
        IbvSendWr.BIND_ADDR.set(request, address);
        IbvSendWr.BIND_LENGTH.set(request, length);
        IbvSendWr.BIND_ACCESS.set(request, access);
    }

    @Override
    public void stageInvalidate(long workId, MemoryWindow window) {
        int key = ((IbvWindow) window).retireKey(this);
        long request = stage(workId, Abi.IBV_WR_LOCAL_INV, SIGNALLED);
        entries = maxEntries;
        IbvSendWr.INVALIDATE_RKEY.set(request, key);
    }

    private long stageRemote(long workId, int opcode, int flags, long remoteAddress, int remoteKey) {
        long request = stage(workId, opcode, flags);
        IbvSendWr.REMOTE_ADDR.set(request, remoteAddress);
        IbvSendWr.RKEY.set(request, remoteKey);
        return request;
    }

    private long stage(long workId, int opcode, int flags) {
        long request = nextSend;
        if (request >= sendsEnd) {
            throw refused("more sends staged than the queue's depth");
        }
        nextSend = request + sendStride;
        entries = 0;
        IbvSendWr.WR_ID.set(request, workId);
        IbvSendWr.NEXT.set(request, nextSend);
        IbvSendWr.SG_LIST.set(request, request + IbvSendWr.SIZE);
        IbvSendWr.NUM_SGE.set(request, 0);
        IbvSendWr.OPCODE.set(request, opcode);
        IbvSendWr.SEND_FLAGS.set(request, flags);
        return request;
    }

    @Override
    public void stageEntry(long address, int length, int localKey) {
        if (entries >= maxEntries) {
            throw refused("no send is staged, or it has all its scatter entries");
        }
        long request = nextSend - sendStride;
        writeEntry(request + IbvSendWr.SIZE + (long) entries * IbvSge.SIZE, address, length, localKey);
        IbvSendWr.NUM_SGE.set(request, ++entries);
    }

    @Override
    public void postSends() throws FabricException {
        long queuePair = pointer("ibv_post_send");
        if (nextSend != sends) {
            IbvSendWr.NEXT.set(nextSend - sendStride, 0);
            nextSend = sends;
            entries = maxEntries;
            post("ibv_post_send", context.postSend, queuePair, sends);
        }
    }

    private static void writeEntry(long entry, long address, int length, int localKey) {
        if (length <= 0) {
            // Some NICs read a length of 0 as 2 GiB.
            throw new IllegalArgumentException("a scatter entry of " + length + " bytes");
        }
        IbvSge.ADDR.set(entry, address);
        IbvSge.LENGTH.set(entry, length);
        IbvSge.LKEY.set(entry, localKey);
    }

    private void post(String call, MemorySegment function, long queuePair, long chain) throws FabricException {
        int result = (int) Downcalls.lean(function, queuePair, chain, scratch.address + BAD_REQUEST);
        if (result != 0) {
            throw new FabricException(call, NativeFunction.errorNumber(result));
        }
    }

    private IllegalStateException refused(String reason) {
        return new IllegalStateException(isOpen() ? reason : "the queue pair is closed");
    }

    @Override
    void gone() {
        sendsEnd = 0;
        receiveDepth = 0;
        entries = maxEntries;
    }
}
